//! A name server for programs that ignore the proxy variables, such as Java, ssh and Node's `fetch`.
//!
//! It looks nothing up, so no query can carry data out. Each name gets an address on the private
//! loopback, where the gateway listens, and the connection to it is judged like any other.

use simple_dns::rdata::{A, RData};
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use std::net::Ipv4Addr;

/// What `/etc/resolv.conf` tells programs.
pub struct Resolver {
    pub servers: Vec<Ipv4Addr>,
    search_domains: Vec<String>,
}

impl Resolver {
    pub fn parse(text: &str) -> Self {
        let values = |key: &'static str| {
            let lines = text.lines().map(str::split_whitespace);
            lines
                .filter_map(move |mut words| (words.next() == Some(key)).then_some(words))
                .flatten()
        };
        let mut servers: Vec<Ipv4Addr> =
            values("nameserver").filter_map(|word| word.parse().ok()).collect();
        if servers.is_empty() {
            servers.push(Ipv4Addr::LOCALHOST);
        }
        let domains = values("search").chain(values("domain"));
        Self {
            servers,
            search_domains: domains
                .map(|domain| format!(".{}", domain.trim_matches('.')))
                .collect(),
        }
    }

    /// Whether a program may have meant this name, and did not just get it by adding a search domain.
    pub fn is_meant(&self, name: &str) -> bool {
        let mut shortened =
            self.search_domains.iter().filter_map(|domain| name.strip_suffix(domain));
        name.contains('.') && !name.ends_with(".arpa") && !shortened.any(|rest| rest.contains('.'))
    }
}

/// The reply to a query. `address_of` says nothing for a name that does not exist.
pub fn reply(query: &[u8], address_of: impl FnOnce(&str) -> Option<Ipv4Addr>) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    match address_of(&question.qname.to_string().to_lowercase()) {
        None => *reply.rcode_mut() = RCODE::NameError,
        Some(address) if question.qtype == QTYPE::TYPE(TYPE::A) => {
            let data = RData::A(A { address: address.to_bits() });
            reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, 60, data));
        }
        Some(_) => {}
    }
    reply.build_bytes_vec().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_a_search_domain_added_does_not_exist() {
        let resolver = Resolver::parse(
            "# note\nsearch corp.test svc.local\nnameserver 127.0.0.53\nnameserver ::1\n",
        );
        assert_eq!(resolver.servers, [Ipv4Addr::new(127, 0, 0, 53)]);
        let cases = [
            ("packages.test", true),
            ("db.corp.test", true),
            ("packages.test.svc.local", false),
            ("laptop", false),
        ];
        for (name, expected) in cases {
            assert_eq!(resolver.is_meant(name), expected, "{name}");
        }
    }
}
