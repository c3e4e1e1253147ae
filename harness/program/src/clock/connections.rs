//! The program's connections: whether each leads to us, and whether anything is on its way.

use super::obstacle::Obstacle;
use crate::net::Network;
use crate::sockets::sockets_of;
use crate::tcp_table::{TcpSocket, TcpTable};
use socket2::Domain;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

#[derive(Debug)]
pub(super) struct Connections {
    table: Option<TcpTable>,
    is_sandboxed: bool,
    /// By inode, since looking one up is slow.
    known: BTreeMap<u64, Known>,
}

#[derive(Clone, Debug)]
enum Known {
    Tcp(TcpSocket),
    /// Another kind of socket, which may lead to something outside.
    Foreign(&'static str),
    Harmless,
}

impl Connections {
    pub fn new(network: &Network) -> Self {
        Self {
            table: TcpTable::open(network),
            is_sandboxed: network.0.is_some(),
            known: BTreeMap::new(),
        }
    }

    /// Whether bytes have been written that have yet to arrive, as when the kernel paces them. Each
    /// connection must be to one of the `served` ports, or to or from one of the program's own.
    pub fn is_any_in_flight(
        &mut self,
        processes: impl Iterator<Item = u32>,
        served: &BTreeSet<u16>,
    ) -> Result<bool, Obstacle> {
        self.refresh(processes)?;
        let table = self.table.as_mut().ok_or(Obstacle::Blind)?;
        let (mut own_ports, mut connections) = (BTreeSet::new(), Vec::new());
        for socket in self.known.values() {
            match socket {
                Known::Tcp(it) if it.is_listening => drop(own_ports.insert(it.local.port())),
                Known::Tcp(connection) => connections.push(connection),
                Known::Foreign(what) => return Err(Obstacle::Connection((*what).to_owned())),
                Known::Harmless => {}
            }
        }
        let mut is_in_flight = false;
        for TcpSocket { local, remote, .. } in connections {
            let is_ours = served.contains(&remote.port())
                || own_ports.contains(&remote.port())
                || own_ports.contains(&local.port());
            if !is_ours || !remote.ip().is_loopback() {
                return Err(Obstacle::Connection(remote.to_string()));
            }
            let ends = table.find(*local, *remote).zip(table.find(*remote, *local));
            // An end that has been closed has no inode, and no longer counts its bytes.
            if let Some((near, far)) = ends.filter(|(_, far)| far.inode != 0) {
                is_in_flight |= far.written > near.received || near.written > far.received;
            }
        }
        Ok(is_in_flight)
    }

    fn refresh(&mut self, processes: impl Iterator<Item = u32>) -> Result<(), Obstacle> {
        let mut before = std::mem::take(&mut self.known);
        let mut new_tcp: [BTreeSet<u64>; 2] = Default::default();
        for process in processes {
            for (inode, descriptor) in sockets_of(process) {
                let known = match before.remove(&inode) {
                    Some(known) => known,
                    None if self.known.contains_key(&inode) => continue,
                    None => match protocol(&descriptor).as_str() {
                        name @ ("TCP" | "TCPv6" | "MPTCP" | "MPTCPv6") => {
                            new_tcp[usize::from(name.ends_with("v6"))].insert(inode);
                            continue;
                        }
                        // A response may be due on it whether or not it is connected.
                        "UDP" | "UDPv6" | "PING" | "RAW" if !self.is_sandboxed => {
                            Known::Foreign("a UDP or raw socket's peer")
                        }
                        "UNIX" | "UNIX-STREAM" if is_connected(process, inode) => {
                            Known::Foreign("a Unix socket")
                        }
                        _ => Known::Harmless,
                    },
                };
                self.known.insert(inode, known);
            }
        }
        for (family, inodes) in [Domain::IPV4, Domain::IPV6].into_iter().zip(new_tcp) {
            if !inodes.is_empty() {
                let all = self.table.as_mut().and_then(|table| table.all(family));
                // One that is not listed is not connected. It is looked up again the next time.
                let found = all.ok_or(Obstacle::Blind)?.into_iter();
                let found = found.filter(|socket| inodes.contains(&socket.inode));
                self.known.extend(found.map(|socket| (socket.inode, Known::Tcp(socket))));
            }
        }
        Ok(())
    }
}

fn protocol(descriptor: &Path) -> String {
    let mut name = [0; 32];
    let length = rustix::fs::getxattr(descriptor, "system.sockprotoname", &mut name).unwrap_or(0);
    String::from_utf8_lossy(&name[..length]).trim_end_matches('\0').to_owned()
}

/// Whether the Unix socket with this inode has a peer.
fn is_connected(process: u32, inode: u64) -> bool {
    let table = fs::read_to_string(format!("/proc/{process}/net/unix")).unwrap_or_default();
    let state_and_inode = ["03", &inode.to_string()];
    table.lines().any(|row| row.split_whitespace().skip(5).take(2).eq(state_and_inode))
}
