//! The sockets at which the gateway is reached, and the thread that accepts on them.

use super::dns::{self, Resolver};
use super::{Gateway, HostPattern, PrivateNetwork, Target};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{AddressFamily, SocketType};
use std::collections::VecDeque;
use std::io::{self, PipeReader, PipeWriter};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, TcpListener, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

/// The port is above those that the kernel hands out, so no server of a command's wants it.
const PROXY: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(127, 77, 0, 1), 61080);
/// Names get the addresses from here on.
const FIRST_NAMED: Ipv4Addr = Ipv4Addr::new(127, 78, 0, 0);
/// A name answers at these ports, and at those that `sandbox.hosts` gives it.
const USUAL_PORTS: [u16; 3] = [22, 80, 443];
/// Each name holds a few descriptors, so the oldest makes way.
const MAX_NAMES: usize = 48;
const MAX_CONNECTIONS: usize = 256;

/// What a connection to a listener is for.
#[derive(Clone)]
enum Purpose {
    Proxy,
    Outwards(Target),
    Inwards(u16),
}

/// The gateway at work. Dropping this closes every listener.
pub struct Listeners {
    pub gateway: Arc<Gateway>,
    /// What could not be set up, for the model and the user.
    pub faults: Vec<String>,
    stop: Option<(PipeWriter, JoinHandle<()>)>,
}

struct Acceptor {
    gateway: Arc<Gateway>,
    resolver: Resolver,
    name_servers: Vec<UdpSocket>,
    listeners: Vec<(TcpListener, Purpose)>,
    names: VecDeque<(String, Ipv4Addr)>,
    names_given: u16,
    /// Each open connection holds a clone.
    connections: Arc<()>,
}

impl Listeners {
    pub fn start(
        network: Arc<dyn PrivateNetwork>,
        hosts: &[HostPattern],
        ports: &[u16],
    ) -> io::Result<Self> {
        let resolver =
            Resolver::parse(&std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default());
        let services: Vec<(IpAddr, Target)> = hosts
            .iter()
            .filter_map(HostPattern::target)
            .filter_map(|target| Some((target.address()?, target)))
            .collect();
        let mut addresses = resolver.servers.clone();
        addresses.extend(services.iter().filter_map(|(address, _)| match address {
            IpAddr::V4(address) => Some(*address),
            IpAddr::V6(_) => None,
        }));
        addresses.retain(|address| !address.is_loopback() && !address.is_unspecified());
        let evidence = network.prepare(&addresses)?;
        let gateway = Arc::new(Gateway::new(network, evidence, hosts.into()));
        let mut acceptor = Acceptor {
            gateway: gateway.clone(),
            resolver,
            name_servers: Vec::new(),
            listeners: Vec::new(),
            names: VecDeque::new(),
            names_given: 0,
            connections: Arc::default(),
        };
        acceptor.listen_inside(PROXY.into(), Purpose::Proxy)?;
        for server in acceptor.resolver.servers.clone() {
            let socket = acceptor.bind_inside((server, 53).into(), SocketType::DGRAM);
            acceptor.name_servers.extend(socket.map(UdpSocket::from));
        }
        // Two entries can name one address, and an IPv6 one is reached through the proxy alone.
        for (address, target) in services {
            let _ =
                acceptor.listen_inside((address, target.port).into(), Purpose::Outwards(target));
        }
        let faults = ports.iter().filter_map(|&port| acceptor.open_port(port).err()).collect();
        let (stopped, stop) = io::pipe()?;
        let thread = std::thread::Builder::new()
            .name("gateway".into())
            .spawn(move || acceptor.run(&stopped))?;
        Ok(Self { gateway, faults, stop: Some((stop, thread)) })
    }

    /// The variables that send a command's requests to the proxy, but not those to its own servers.
    pub fn variables() -> Vec<(&'static str, String)> {
        let direct = "localhost,.localhost,127.0.0.1,0.0.0.0,::1";
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
        let proxies = proxies.map(|name| (name, format!("http://{PROXY}")));
        proxies
            .into_iter()
            .chain(["NO_PROXY", "no_proxy"].map(|name| (name, direct.into())))
            .collect()
    }
}

impl Drop for Listeners {
    fn drop(&mut self) {
        if let Some((mut stop, thread)) = self.stop.take() {
            // A child that was just forked may hold the pipe open, so closing it is not enough.
            let _ = io::Write::write_all(&mut stop, &[0]);
            let _ = thread.join();
        }
    }
}

impl Acceptor {
    fn bind_inside(&self, address: SocketAddr, kind: SocketType) -> io::Result<OwnedFd> {
        let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let socket = self.gateway.network.socket(family, kind)?;
        rustix::net::bind(&socket, &address)?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        Ok(socket)
    }

    fn listen_inside(&mut self, address: SocketAddr, purpose: Purpose) -> io::Result<()> {
        let socket = self.bind_inside(address, SocketType::STREAM)?;
        rustix::net::listen(&socket, 1024)?;
        self.listeners.push((socket.into(), purpose));
        Ok(())
    }

    fn open_port(&mut self, port: u16) -> Result<(), String> {
        let mut listen = |address: IpAddr| {
            let listener = TcpListener::bind((address, port))?;
            listener.set_nonblocking(true)?;
            self.listeners.push((listener, Purpose::Inwards(port)));
            io::Result::Ok(())
        };
        listen(Ipv4Addr::LOCALHOST.into()).map_err(|cause| {
            format!("port {port} of sandbox.ports cannot be opened for the user ({cause}); commands can still use it. The user can free it, or name another")
        })?;
        let _ = listen(Ipv6Addr::LOCALHOST.into());
        Ok(())
    }

    fn run(&mut self, stopped: &PipeReader) {
        loop {
            let sockets = self.listeners.iter().map(|(listener, _)| listener.as_fd());
            let sockets =
                sockets.chain(self.name_servers.iter().map(AsFd::as_fd)).chain([stopped.as_fd()]);
            let mut watched: Vec<PollFd<'_>> =
                sockets.map(|socket| PollFd::from_borrowed_fd(socket, PollFlags::IN)).collect();
            if rustix::io::retry_on_intr(|| poll(&mut watched, None)).is_err() {
                return;
            }
            let mut ready: Vec<bool> =
                watched.iter().map(|socket| !socket.revents().is_empty()).collect();
            if ready.pop() == Some(true) {
                return;
            }
            let queried = ready.split_off(self.listeners.len());
            for ((listener, purpose), _) in
                self.listeners.iter().zip(ready).filter(|(_, is_ready)| *is_ready)
            {
                self.accept(listener, purpose.clone());
            }
            for server in (0..queried.len()).filter(|&server| queried[server]) {
                self.answer_query(server);
            }
        }
    }

    fn accept(&self, listener: &TcpListener, purpose: Purpose) {
        let has_room = Arc::strong_count(&self.connections) <= MAX_CONNECTIONS;
        let accepted = if has_room { listener.accept().ok() } else { None };
        let Some((stream, _)) = accepted else {
            // The connection waits in the queue until another one ends.
            return std::thread::sleep(Duration::from_millis(5));
        };
        let gateway = self.gateway.clone();
        let connection = self.connections.clone();
        let _ = std::thread::Builder::new().spawn(move || {
            let _connection = connection;
            match purpose {
                Purpose::Proxy => gateway.serve_proxy(stream),
                Purpose::Outwards(target) => gateway.serve_directly(stream, &target),
                Purpose::Inwards(port) => gateway.serve_inwards(stream, port),
            }
        });
    }

    fn answer_query(&mut self, server: usize) {
        let mut query = [0; 1500];
        let Ok((length, client)) = self.name_servers[server].recv_from(&mut query) else { return };
        if let Some(reply) = dns::reply(&query[..length], |name| self.address_of(name)) {
            let _ = self.name_servers[server].send_to(&reply, client);
        }
    }

    fn address_of(&mut self, name: &str) -> Option<Ipv4Addr> {
        if let Some((_, address)) = self.names.iter().find(|(known, _)| known == name) {
            return Some(*address);
        }
        let host = Target::parse(name, 0)?.host;
        let named: Vec<&HostPattern> =
            self.gateway.allowed.iter().filter(|pattern| pattern.names(&host)).collect();
        if named.is_empty() && !self.resolver.is_meant(name) {
            return None;
        }
        let ports: Vec<u16> =
            named.iter().filter_map(|pattern| pattern.port()).chain(USUAL_PORTS).collect();
        if self.names.len() == MAX_NAMES
            && let Some((_, oldest)) = self.names.pop_front()
        {
            self.listeners.retain(|(listener, _)| {
                listener.local_addr().is_ok_and(|place| place.ip() != oldest)
            });
        }
        self.names_given = self.names_given.wrapping_add(1);
        let address = Ipv4Addr::from_bits(FIRST_NAMED.to_bits() + u32::from(self.names_given));
        for port in ports {
            let _ = self.listen_inside(
                (address, port).into(),
                Purpose::Outwards(Target { host: host.clone(), port }),
            );
        }
        self.names.push_back((name.into(), address));
        Some(address)
    }
}
