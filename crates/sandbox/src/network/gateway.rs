//! Judging each connection that leaves the private network, and making it.

use super::proxy::{self, Fault, Request, Route};
use super::{Evidence, HostPattern, HostRequests, Target};
use hyper_util::client::proxy::matcher::Matcher;
use rustix::net::{AddressFamily, SocketType};
use std::io::{self, BufReader};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use yoke_sys::lock;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// What the platform gives yoke of the network that commands are in.
pub trait PrivateNetwork: Send + Sync {
    /// A new socket of that network.
    fn socket(&self, family: AddressFamily, kind: SocketType) -> io::Result<OwnedFd>;

    /// Adds addresses to its loopback, and opens the kernel's records of it.
    fn prepare(&self, addresses: &[Ipv4Addr]) -> io::Result<Evidence>;
}

pub struct Gateway {
    pub network: Arc<dyn PrivateNetwork>,
    pub evidence: Evidence,
    /// The hosts of the settings.
    pub allowed: Vec<HostPattern>,
    proxies: Matcher,
    /// The commands that are running, oldest first, each with its session.
    commands: Mutex<Vec<(i32, Arc<HostRequests>)>>,
    /// What was refused while no command of the model's ran, as for a declared tool.
    pub unclaimed: Arc<HostRequests>,
}

impl Gateway {
    pub fn new(
        network: Arc<dyn PrivateNetwork>,
        evidence: Evidence,
        allowed: Vec<HostPattern>,
    ) -> Self {
        let unclaimed = Arc::new(HostRequests::default());
        unclaimed.close();
        Self {
            network,
            evidence,
            allowed,
            proxies: Matcher::from_env(),
            commands: Mutex::default(),
            unclaimed,
        }
    }

    /// Starts a command and makes it known, before any of its connections is looked at.
    pub fn register<T, E>(
        &self,
        requests: &Arc<HostRequests>,
        start: impl FnOnce() -> Result<(i32, T), E>,
    ) -> Result<T, E> {
        let mut commands = lock(&self.commands);
        let (session, started) = start()?;
        commands.retain(|(_, requests)| !requests.is_closed());
        commands.push((session, requests.clone()));
        Ok(started)
    }

    /// Serves a client of the HTTP proxy.
    pub fn serve_proxy(&self, stream: TcpStream) {
        let _ = stream.set_read_timeout(Some(REQUEST_TIMEOUT));
        let mut client = BufReader::new(stream);
        let Some(request) = Request::read(&mut client) else {
            return proxy::refuse(
                client.get_mut(),
                "400 Bad Request",
                "This is the proxy of yoke's sandbox.",
            );
        };
        let target = &request.target;
        if !self.allows(target, client.get_ref()) {
            let why =
                format!("yoke's sandbox does not allow {}; see sandbox.hosts.", target.pattern());
            return proxy::refuse(client.get_mut(), "403 Blocked by the sandbox", &why);
        }
        if let Err(fault) = request.serve(&mut client, &self.route(target)) {
            let why = self.report(target, fault, client.get_ref());
            proxy::refuse(client.get_mut(), "502 Bad Gateway", &why);
        }
    }

    /// Serves a client that believes it has connected to the target itself.
    pub fn serve_directly(&self, stream: TcpStream, target: &Target) {
        if self.allows(target, &stream) {
            match self.route(target).tunnel(target) {
                Ok(server) => {
                    return drop(proxy::relay(&mut BufReader::new(stream), server, u64::MAX));
                }
                Err(fault) => drop(self.report(target, fault, &stream)),
            }
        }
        // A reset reads as a failure, where a plain close could pass for an empty reply.
        let _ = rustix::net::sockopt::set_socket_linger(&stream, Some(Duration::ZERO));
    }

    /// Connects the user to a server inside, which may listen on either kind of loopback.
    pub fn serve_inwards(&self, stream: TcpStream, port: u16) {
        let places = [
            (AddressFamily::INET, SocketAddr::from((Ipv4Addr::LOCALHOST, port))),
            (AddressFamily::INET6, SocketAddr::from((Ipv6Addr::LOCALHOST, port))),
        ];
        for (family, address) in places {
            if let Ok(socket) = self.network.socket(family, SocketType::STREAM)
                && rustix::net::connect(&socket, &address).is_ok()
            {
                return drop(proxy::relay(&mut BufReader::new(stream), socket.into(), u64::MAX));
            }
        }
    }

    fn allows(&self, target: &Target, client: &TcpStream) -> bool {
        if self.allowed.iter().any(|pattern| pattern.matches(target)) {
            return true;
        }
        let (requests, is_own) = self.requests_of(client);
        if target.address().is_some_and(proxy::is_link_local) {
            requests.add_fault(format!(
                "{target} is a link-local address, which only sandbox.hosts can allow"
            ));
            return false;
        }
        requests.ask(&target.pattern(), is_own)
    }

    fn route(&self, target: &Target) -> Route<'_> {
        let is_named = self.allowed.iter().any(|pattern| pattern.target().as_ref() == Some(target));
        Route { proxies: &self.proxies, may_be_loopback: is_named }
    }

    /// Few programs show what a proxy says, so the command's result gets the reason too.
    fn report(&self, target: &Target, fault: Fault, client: &TcpStream) -> String {
        let why = match fault {
            Fault::Local(address) => format!(
                "{} leads to {address}, which is local to this machine. For a service on its loopback, the user can add \"{target}\" to sandbox.hosts",
                target.host
            ),
            Fault::Failed(cause) => {
                format!("{target} is allowed, but the connection to it failed: {cause}")
            }
        };
        self.requests_of(client).0.add_fault(why.clone());
        why
    }

    /// The command that made a connection, and whether that is sure. A daemon's connections count
    /// for the newest command, since that is likely to be what it works for.
    fn requests_of(&self, client: &TcpStream) -> (Arc<HostRequests>, bool) {
        let mut commands = lock(&self.commands).clone();
        commands.retain(|(_, requests)| !requests.is_closed());
        let sessions: Vec<i32> = commands.iter().map(|(session, _)| *session).collect();
        let ends = client.peer_addr().ok().zip(client.local_addr().ok());
        let owner = ends
            .and_then(|(peer, own)| self.evidence.session_of(peer.port(), own.port(), &sessions));
        let found =
            commands.into_iter().rfind(|(session, _)| owner.is_none_or(|owner| owner == *session));
        (found.map_or_else(|| self.unclaimed.clone(), |(_, requests)| requests), owner.is_some())
    }
}
