//! yoke's hands in the private network: sockets that live there, and the kernel's tables of it.

use super::helper::checked;
use super::namespaces::{self, Namespaces};
use crate::network::{Evidence, PrivateNetwork};
use rustix::net::{AddressFamily, Protocol, SocketFlags, SocketType, ipproto};
use std::collections::HashMap;
use std::ffi::CString;
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::{Arc, Mutex};
use yoke_sys::lock;

/// Each batch of sockets costs a process.
const BATCH: usize = 8;

pub struct Network {
    namespaces: Arc<Namespaces>,
    spare: Mutex<HashMap<(AddressFamily, SocketType), Vec<OwnedFd>>>,
}

impl Network {
    pub fn new(namespaces: Arc<Namespaces>) -> Self {
        Self { namespaces, spare: Mutex::default() }
    }

    /// A new socket of the private network. A family and kind always go with the same protocol.
    pub fn socket_with(
        &self,
        family: AddressFamily,
        kind: SocketType,
        protocol: Option<Protocol>,
    ) -> io::Result<OwnedFd> {
        let mut spare = lock(&self.spare);
        let spare = spare.entry((family, kind)).or_default();
        if spare.is_empty() {
            let made = self.namespaces.run_inside(|outbox| {
                for _ in 0..BATCH {
                    outbox.send(rustix::net::socket_with(
                        family,
                        kind,
                        SocketFlags::CLOEXEC,
                        protocol,
                    )?)?;
                }
                Ok(())
            })?;
            *spare = made.map_err(|failure| failure.errno)?;
        }
        spare.pop().ok_or_else(|| io::Error::other("too many files are open"))
    }
}

impl PrivateNetwork for Network {
    fn socket(&self, family: AddressFamily, kind: SocketType) -> io::Result<OwnedFd> {
        self.socket_with(family, kind, None)
    }

    fn prepare(&self, addresses: &[Ipv4Addr]) -> io::Result<Evidence> {
        let aliases = (0..addresses.len()).map(|number| CString::new(format!("lo:{number}")));
        let aliases: Vec<CString> = aliases.collect::<Result<_, _>>()?;
        let opened = self.namespaces.run_inside(|outbox| {
            for (alias, &address) in aliases.iter().zip(addresses) {
                // Only programs that ignore the proxy variables depend on such an address.
                let _ = namespaces::configure_interface(alias, Some(address));
            }
            outbox.send(refusals_socket()?)?;
            outbox.send(namespaces::open(c"/proc/self/net/snmp")?)?;
            outbox.send(namespaces::open(c"/proc/self/net/tcp")?)?;
            if let Ok(table) = namespaces::open(c"/proc/self/net/tcp6") {
                outbox.send(table)?;
            }
            Ok(())
        })?;
        let mut opened = opened.map_err(|failure| failure.errno)?.into_iter();
        let (Some(refusals), Some(counters)) = (opened.next(), opened.next()) else {
            return Err(io::Error::other("too many files are open"));
        };
        Ok(Evidence::new(refusals, counters.into(), opened.map(Into::into).collect()))
    }
}

/// A raw socket that gets a copy of each packet which refuses a connection.
fn refusals_socket() -> Result<OwnedFd, rustix::io::Errno> {
    const RESET: u32 = 0x04;
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket =
        rustix::net::socket_with(AddressFamily::INET, SocketType::RAW, flags, Some(ipproto::TCP))?;
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    // Past the IP header: the flags have RST, and the sequence number is 0.
    let mut steps = [
        step(libc::BPF_LDX | libc::BPF_B | libc::BPF_MSH, 0, 0),
        step(libc::BPF_LD | libc::BPF_B | libc::BPF_IND, 0, 13),
        step(libc::BPF_JMP | libc::BPF_JSET | libc::BPF_K, 3, RESET),
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_IND, 0, 4),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, 0),
        step(libc::BPF_RET | libc::BPF_K, 0, 128),
        step(libc::BPF_RET | libc::BPF_K, 0, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program and its steps outlive the call.
    let result = unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_ATTACH_FILTER,
            (&raw const program).cast(),
            size_of_val(&program) as _,
        )
    };
    checked(result.into()).map(|_| socket)
}
