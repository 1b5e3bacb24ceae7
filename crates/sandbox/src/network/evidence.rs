//! What the kernel knows about the private network: which connections failed, and whose one is.

use rustix::net::RecvFlags;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Mutex;
use yoke_sys::{lock, paths};

const LISTENING: &str = "0A";

pub struct Evidence {
    /// A raw socket with the packets that refused a connection.
    refusals: OwnedFd,
    /// `/proc/net/snmp`.
    counters: Mutex<File>,
    /// `/proc/net/tcp` and `tcp6`.
    tables: Mutex<Vec<File>>,
}

/// A row of `/proc/net/tcp`.
struct Socket {
    port: u16,
    peer_port: u16,
    is_listening: bool,
    inode: String,
}

impl Evidence {
    #[cfg(target_os = "linux")]
    pub fn new(refusals: OwnedFd, counters: File, tables: Vec<File>) -> Self {
        Self { refusals, counters: Mutex::new(counters), tables: Mutex::new(tables) }
    }

    /// How many connections so far were to an address outside, to which there is no route.
    pub fn unroutable(&self) -> u64 {
        let text = reread(&mut lock(&self.counters));
        let mut rows = text.lines().map(str::split_whitespace);
        let mut columns = rows.next().into_iter().flatten().zip(rows.next().into_iter().flatten());
        columns
            .find(|(name, _)| *name == "OutNoRoutes")
            .and_then(|(_, count)| count.parse().ok())
            .unwrap_or(0)
    }

    /// The loopback ports that were tried since the last look, at which the machine has a service
    /// and the sandbox has none.
    pub fn take_missed_services(&self) -> Vec<u16> {
        let mut ports = BTreeSet::new();
        let mut packet = [0_u8; 128];
        while rustix::net::recv(&self.refusals, &mut packet[..], RecvFlags::DONTWAIT).is_ok() {
            let header = usize::from(packet[0] & 0xf) * 4;
            if packet[12..16] == [127, 0, 0, 1] {
                ports.insert(u16::from_be_bytes([packet[header], packet[header + 1]]));
            }
        }
        if ports.is_empty() {
            return Vec::new();
        }
        let outside = ["tcp", "tcp6"]
            .map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
        let [outside, inside] = [outside.concat(), self.table()].map(|table| {
            sockets(&table)
                .filter(|socket| socket.is_listening)
                .map(|socket| socket.port)
                .collect::<Vec<_>>()
        });
        ports.into_iter().filter(|port| outside.contains(port) && !inside.contains(port)).collect()
    }

    /// The session of the process that connected from `port` to `peer_port`, among those given.
    pub fn session_of(&self, port: u16, peer_port: u16, sessions: &[i32]) -> Option<i32> {
        let table = self.table();
        let socket =
            sockets(&table).find(|socket| (socket.port, socket.peer_port) == (port, peer_port))?;
        let link = format!("socket:[{}]", socket.inode);
        paths::entries("/proc".as_ref()).find_map(|process| {
            let session = session(&process.path()).filter(|session| sessions.contains(session))?;
            let mut open = paths::entries(&process.path().join("fd"))
                .filter_map(|file| file.path().read_link().ok());
            open.any(|target| target == Path::new(&link)).then_some(session)
        })
    }

    fn table(&self) -> String {
        lock(&self.tables).iter_mut().map(reread).collect()
    }
}

fn reread(file: &mut File) -> String {
    // These files give no size, so without room they would be read a few bytes at a time.
    let mut text = String::with_capacity(4096);
    let _ = file.rewind().and_then(|()| file.read_to_string(&mut text));
    text
}

fn sockets(table: &str) -> impl Iterator<Item = Socket> {
    table.lines().filter_map(|row| {
        let fields: Vec<&str> = row.split_whitespace().collect();
        let port =
            |place: usize| u16::from_str_radix(fields.get(place)?.rsplit_once(':')?.1, 16).ok();
        Some(Socket {
            port: port(1)?,
            peer_port: port(2)?,
            is_listening: *fields.get(3)? == LISTENING,
            inode: fields.get(9)?.to_string(),
        })
    })
}

fn session(process: &Path) -> Option<i32> {
    let stat = fs::read(process.join("stat")).ok()?;
    // The program's name comes in brackets, and may hold anything.
    String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(3)?.parse().ok()
}
