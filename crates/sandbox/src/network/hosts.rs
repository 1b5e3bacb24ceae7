//! The hosts that commands may reach.

use serde::Deserialize;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;
use url::Host;

const FORMS: &str = "write HOST, *.HOST or HOST:PORT";

/// A host and port that a command wants to connect to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Target {
    pub(crate) host: Host,
    pub(crate) port: u16,
}

impl Target {
    pub(crate) fn parse(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: parse_host(host)?, port })
    }

    /// What a person is asked to allow: the host alone for the web's two ports.
    pub fn pattern(&self) -> HostPattern {
        let is_web = [80, 443].contains(&self.port) && !is_loopback(&self.host);
        HostPattern {
            host: self.host.clone(),
            has_wildcard: false,
            port: if is_web { None } else { Some(self.port) },
        }
    }

    pub(crate) fn address(&self) -> Option<IpAddr> {
        address_of(&self.host)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// An entry of `sandbox.hosts`: `HOST`, `*.HOST` or `HOST:PORT`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    host: Host,
    /// It stands for the names below the host, and not for the host itself.
    has_wildcard: bool,
    port: Option<u16>,
}

impl HostPattern {
    /// Whether this allows a connection.
    pub(crate) fn matches(&self, target: &Target) -> bool {
        self.names(&target.host) && self.port.is_none_or(|port| port == target.port)
    }

    /// Whether this allows all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let has_hosts = if other.has_wildcard {
            self.has_wildcard && (self.host == other.host || self.names(&other.host))
        } else {
            self.names(&other.host)
        };
        has_hosts && (self.port.is_none() || self.port == other.port)
    }

    pub(crate) fn names(&self, host: &Host) -> bool {
        match (&self.host, host) {
            (Host::Domain(parent), Host::Domain(name)) if self.has_wildcard => {
                name.strip_suffix(parent).is_some_and(|below| below.ends_with('.'))
            }
            (own, host) => own == host,
        }
    }

    pub(crate) fn port(&self) -> Option<u16> {
        self.port
    }

    /// The one host and port that it names, if it is that narrow.
    pub(crate) fn target(&self) -> Option<Target> {
        if self.has_wildcard {
            return None;
        }
        let port = self.port?;
        Some(Target { host: self.host.clone(), port })
    }

    /// The port of the machine's loopback that it names.
    pub fn loopback_port(&self) -> Option<u16> {
        if is_loopback(&self.host) { self.port } else { None }
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fault = |why: &str| format!("the host `{}` is malformed: {why}", text.escape_debug());
        let trimmed = text.trim();
        if let Ok(url) = url::Url::parse(trimmed)
            && let Some(host) = url.host_str()
        {
            let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
            return Err(fault(&format!("it is a URL; write `{host}{port}`")));
        }
        if trimmed == "*" {
            return Err(fault("for every host, set `sandbox.network = true`"));
        }
        let (name, port) = match trimmed.rsplit_once(':') {
            Some((name, port)) if !trimmed.ends_with(']') => {
                let port = port.parse().ok().filter(|&port| port != 0);
                (
                    name,
                    Some(port.ok_or_else(|| fault("its port must be a number from 1 to 65535"))?),
                )
            }
            _ => (trimmed, None),
        };
        let below = name.strip_prefix("*.");
        let host = parse_host(below.unwrap_or(name)).ok_or_else(|| fault(FORMS))?;
        if below.is_some() && !matches!(host, Host::Domain(_)) {
            return Err(fault("`*.` goes only before a name"));
        }
        if port.is_none() && below.is_none() && is_localhost(&host) {
            return Err(fault(&format!("name the service's port too, as in `{host}:5432`")));
        }
        Ok(Self { host, has_wildcard: below.is_some(), port })
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.has_wildcard { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// A host in its one spelling: lower case, in ASCII, and with no final dot.
fn parse_host(text: &str) -> Option<Host> {
    let host = Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()?;
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    match &host {
        Host::Domain(name) if name.len() > 253 || !name.split('.').all(is_label) => None,
        _ => Some(host),
    }
}

fn address_of(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Domain(name) if name == "localhost" => Some(Ipv4Addr::LOCALHOST.into()),
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
    }
}

fn is_loopback(host: &Host) -> bool {
    address_of(host).is_some_and(|address| address.is_loopback() || address.is_unspecified())
}

/// Programs reach these names directly and not through a proxy, so only a port can be passed on.
fn is_localhost(host: &Host) -> bool {
    ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"].contains(&host.to_string().as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_allows_what_it_names_and_nothing_that_only_looks_alike() {
        let cases = [
            ("example.com", "EXAMPLE.com.", 8443, true),
            (" Example.COM. ", "example.com", 443, true),
            ("example.com", "api.example.com", 443, false),
            ("example.com", "example.com.evil.test", 443, false),
            ("*.example.com", "a.b.example.com", 443, true),
            ("*.example.com", "example.com", 443, false),
            ("*.example.com", "badexample.com", 443, false),
            ("example.com:22", "example.com", 22, true),
            ("example.com:22", "example.com", 443, false),
            ("bücher.example", "xn--bcher-kva.example", 443, true),
            ("[::1]:80", "[0::1]", 80, true),
            ("127.0.0.1:80", "127.0.0.1", 81, false),
        ];
        for (pattern, host, port, expected) in cases {
            let target = Target::parse(host, port).unwrap();
            assert_eq!(
                pattern.parse::<HostPattern>().unwrap().matches(&target),
                expected,
                "{pattern} {host}"
            );
        }
    }

    #[test]
    fn a_malformed_pattern_says_what_to_write() {
        let cases = [
            ("https://packages.test/simple", "write `packages.test`"),
            ("*", "sandbox.network"),
            ("", FORMS),
            ("a*.example.com", FORMS),
            ("*.*.example.com", FORMS),
            ("example.com/path", FORMS),
            ("a.com, b.com", FORMS),
            ("user@example.com", FORMS),
            ("example.com:http", "1 to 65535"),
            ("example.com:0", "1 to 65535"),
            ("example.com:70000", "1 to 65535"),
            ("*.10.0.0.1", "before a name"),
            ("localhost", "localhost:5432"),
        ];
        for (pattern, words) in cases {
            let fault = pattern.parse::<HostPattern>().unwrap_err();
            assert!(fault.contains(words), "{pattern}: {fault}");
        }
    }
}
