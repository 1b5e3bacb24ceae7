//! HTTP proxying: reading a command's request, and making the connection outside.

use super::Target;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// These concern only the way to the proxy, or are written anew.
const OWN_HEADERS: [&str; 5] =
    ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"];

/// What a command asked the proxy for.
pub struct Request {
    pub target: Target,
    /// Nothing for a tunnel.
    plain: Option<PlainRequest>,
}

struct PlainRequest {
    method: String,
    authority: String,
    path: String,
    headers: Vec<u8>,
    /// Nothing if the body's end is marked in the body itself.
    body_length: Option<u64>,
}

/// Why a connection was not made.
pub enum Fault {
    /// The name leads to this machine or its link, which allowing a name does not allow.
    Local(IpAddr),
    Failed(io::Error),
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::Failed(cause)
    }
}

fn read_head(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut reader = reader.take(MAX_HEAD_BYTES);
    while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

impl Request {
    pub fn read(reader: &mut impl BufRead) -> Option<Self> {
        let head = read_head(reader).ok()?;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).ok()?;
        let uri: http::Uri = request.path?.parse().ok()?;
        if request.method? == "CONNECT" {
            return Some(Self {
                target: Target::parse(uri.host()?, uri.port_u16()?)?,
                plain: None,
            });
        }
        let target = Target::parse(uri.host()?, uri.port_u16().unwrap_or(80))?;
        let value = |name: &str| {
            request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))
        };
        let body_length = match (value("transfer-encoding"), value("content-length")) {
            (Some(_), _) => None,
            (None, Some(length)) => Some(str::from_utf8(length.value).ok()?.trim().parse().ok()?),
            (None, None) => Some(0),
        };
        let mut kept = Vec::new();
        for header in request
            .headers
            .iter()
            .filter(|header| !OWN_HEADERS.contains(&&*header.name.to_lowercase()))
        {
            kept.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
        // The client must not use this connection again, for it may want another host next.
        kept.extend(if value("upgrade").is_some() {
            &b"Connection: upgrade\r\n"[..]
        } else {
            b"Connection: close\r\n"
        });
        let plain = PlainRequest {
            method: request.method?.into(),
            authority: if target.port == 80 { target.host.to_string() } else { target.to_string() },
            path: uri.path_and_query().map_or("/", |path| path.as_str()).into(),
            headers: kept,
            body_length,
        };
        if uri.scheme_str() != Some("http") {
            return None;
        }
        Some(Self { target, plain: Some(plain) })
    }

    /// Carries the request out. After a fault, nothing has been sent to the client.
    pub fn serve(&self, client: &mut BufReader<TcpStream>, route: &Route<'_>) -> Result<(), Fault> {
        let Some(plain) = &self.plain else {
            let server = route.tunnel(&self.target)?;
            client.get_mut().write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
            return Ok(relay(client, server, u64::MAX)?);
        };
        let PlainRequest { method, authority, path, headers, body_length } = plain;
        let (mut server, start, limit) = match route.upstream("http", &self.target) {
            None => {
                (route.connect(&self.target)?, format!("{method} {path} HTTP/1.1\r\n"), u64::MAX)
            }
            // The user's proxy would follow a second request anywhere, so it gets only this one.
            Some(proxy) => {
                let limit = body_length
                    .ok_or_else(|| io::Error::other("the request needs a Content-Length"))?;
                let start = format!(
                    "{method} http://{authority}{path} HTTP/1.1\r\n{}",
                    authorization(&proxy)
                );
                (connect_to_proxy(&proxy)?, start, limit)
            }
        };
        server.write_all(
            &[start.as_bytes(), format!("Host: {authority}\r\n").as_bytes(), headers, b"\r\n"]
                .concat(),
        )?;
        Ok(relay(client, server, limit)?)
    }
}

/// The way out for one connection.
pub struct Route<'a> {
    /// The proxies that the user's own variables name.
    pub proxies: &'a Matcher,
    /// The user named this very address, or this very name and port.
    pub may_be_loopback: bool,
}

impl Route<'_> {
    /// A connection to the target, through the user's proxy if there is one.
    pub fn tunnel(&self, target: &Target) -> Result<TcpStream, Fault> {
        let Some(proxy) = self.upstream("https", target) else { return self.connect(target) };
        let mut stream = connect_to_proxy(&proxy)?;
        stream.write_all(
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", authorization(&proxy))
                .as_bytes(),
        )?;
        // A larger buffer could swallow the server's first bytes.
        let head = read_head(&mut BufReader::with_capacity(1, &stream))?;
        let head = String::from_utf8_lossy(&head);
        match head.split(' ').nth(1) {
            Some("200") => Ok(stream),
            status => Err(io::Error::other(format!(
                "the user's proxy answered {:.3}",
                status.unwrap_or_default()
            ))
            .into()),
        }
    }

    fn upstream(&self, scheme: &str, target: &Target) -> Option<Intercept> {
        if target.address().is_some_and(|address| address.is_loopback()) {
            return None;
        }
        self.proxies.intercept(&format!("{scheme}://{target}").parse().ok()?)
    }

    /// Connects to the very addresses that were checked, which leaves DNS no second say.
    fn connect(&self, target: &Target) -> Result<TcpStream, Fault> {
        let addresses: Vec<SocketAddr> = target.to_string().to_socket_addrs()?.collect();
        let is_refused = |address: &IpAddr| {
            let is_loopback = address.is_loopback() || address.is_unspecified();
            target.address().is_none()
                && (is_link_local(*address) || (is_loopback && !self.may_be_loopback))
        };
        match addresses.iter().map(|place| place.ip().to_canonical()).find(is_refused) {
            Some(address) => Err(Fault::Local(address)),
            None => Ok(connect_to_any(&addresses)?),
        }
    }
}

/// A cloud machine's credentials are served at such an address.
pub fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => {
            address.is_unicast_link_local() || address.segments()[..2] == [0xfd00, 0xec2]
        }
    }
}

fn connect_to_any(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut outcome = Err(io::ErrorKind::NotFound.into());
    for address in addresses {
        outcome =
            outcome.or_else(|_: io::Error| TcpStream::connect_timeout(address, CONNECT_TIMEOUT));
    }
    outcome
}

fn connect_to_proxy(proxy: &Intercept) -> io::Result<TcpStream> {
    let uri = proxy.uri();
    if uri.scheme_str() != Some("http") {
        return Err(io::Error::other("the sandbox can use only an http:// proxy of the user's"));
    }
    let place = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80));
    connect_to_any(&Vec::from_iter(place.to_socket_addrs()?))
}

fn authorization(proxy: &Intercept) -> String {
    let value = proxy.basic_auth().and_then(|value| value.to_str().ok());
    value.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default()
}

pub fn refuse(client: &mut TcpStream, status: &str, why: &str) {
    let length = why.len() + 1;
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close"
    );
    let _ = client.write_all(format!("{head}\r\n\r\n{why}\n").as_bytes());
}

/// Copies both ways until both have ended. The server gets at most `limit` bytes.
pub fn relay(client: &mut BufReader<TcpStream>, server: TcpStream, limit: u64) -> io::Result<()> {
    let to_client = client.get_ref().try_clone()?;
    for stream in [&to_client, &server] {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(None)?;
    }
    let pass_on = |mut from: &mut dyn Read, mut to: &TcpStream, passes_end: bool| {
        let copied = io::copy(&mut from, &mut to);
        if copied.is_err() {
            let _ = (to_client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Both));
        } else if passes_end {
            let _ = to.shutdown(Shutdown::Write);
        }
    };
    std::thread::scope(|scope| {
        let replies = std::thread::Builder::new()
            .spawn_scoped(scope, || pass_on(&mut &server, &to_client, true));
        replies.map(|_| pass_on(&mut client.take(limit), &server, limit == u64::MAX))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_target_comes_from_the_request_line_alone() {
        let cases = [
            (
                "CONNECT Example.com:443 HTTP/1.1\r\nHost: other.test\r\n\r\n",
                Some("example.com:443"),
            ),
            (
                "GET http://example.com/a?b HTTP/1.1\r\nHost: other.test\r\n\r\n",
                Some("example.com:80"),
            ),
            ("GET http://allowed.test@example.com:81/ HTTP/1.1\r\n\r\n", Some("example.com:81")),
            ("GET /a HTTP/1.1\r\nHost: example.com\r\n\r\n", None),
            ("GET ftp://example.com/ HTTP/1.1\r\n\r\n", None),
            ("CONNECT example.com HTTP/1.1\r\n\r\n", None),
            ("\x16\x03\x01\r\n\r\n", None),
        ];
        for (head, expected) in cases {
            let target =
                Request::read(&mut head.as_bytes()).map(|request| request.target.to_string());
            assert_eq!(target.as_deref(), expected, "{head}");
        }
    }
}
