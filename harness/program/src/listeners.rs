//! Every listening TCP socket on Linux, as its port and inode.
//!
//! This is polled while a subject starts. A read of `/proc/net/tcp` walks the table of all
//! connections, which would take from the subject a core that its races need, so netlink comes first.

use crate::net::Network;
use crate::tcp_table::{LISTEN, TcpTable};
use socket2::Domain;
use std::fs::File;
use std::io::{BufRead, BufReader};

/// Those of `network`, which `process` is on.
pub(crate) fn listeners(process: u32, network: &Network) -> Vec<(u16, u64)> {
    let (mut netlink, mut found) = (TcpTable::open(network), Vec::new());
    for (family, table) in [(Domain::IPV4, "tcp"), (Domain::IPV6, "tcp6")] {
        match netlink.as_mut().and_then(|netlink| netlink.listeners(family)) {
            Some(sockets) => found.extend(sockets.iter().map(|it| (it.local.port(), it.inode))),
            None => found.extend(by_table(&format!("/proc/{process}/net/{table}"))),
        }
    }
    found
}

/// The kernel lists the listening sockets first, and the rest is long.
fn by_table(table: &str) -> Vec<(u16, u64)> {
    let rows = File::open(table).into_iter().flat_map(|file| BufReader::new(file).lines());
    let listeners = rows.map_while(Result::ok).skip(1).map_while(|row| {
        let columns: Vec<&str> = row.split_whitespace().collect();
        let port = u16::from_str_radix(columns.get(1)?.rsplit(':').next()?, 16).ok()?;
        (u8::from_str_radix(columns.get(3)?, 16) == Ok(LISTEN)).then_some(())?;
        Some((port, columns.get(9)?.parse().ok()?))
    });
    listeners.collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn both_ways_give_a_listener_the_same_inode() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        // The table is read in pages, so a row can slip by while others come and go.
        let mut rows = (0..5).flat_map(|_| by_table("/proc/net/tcp"));
        let row = rows.find(|(found, _)| *found == port).unwrap();
        assert!(listeners(std::process::id(), &Network::default()).contains(&row));
    }
}
