//! Every listening TCP socket on Linux, as its port and inode.
//!
//! This is polled while a subject starts. A read of `/proc/net/tcp` walks the table of all
//! connections, which would take from the subject a core that its races need, so netlink comes first.

use socket2::{Domain, Socket, Type};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};

const AF_NETLINK: i32 = 16;
const NETLINK_SOCK_DIAG: i32 = 4;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const REQUEST_A_DUMP: u16 = 0x301;
const DONE: u16 = 3;
const TCP: u8 = 6;
const LISTEN: u32 = 10;
/// The sizes of `nlmsghdr` and `inet_diag_req_v2`, and two offsets in `inet_diag_msg`.
const HEADER_BYTES: usize = 16;
const REQUEST_BYTES: usize = 56;
const PORT_AT: usize = 4;
const INODE_AT: usize = 68;

pub(crate) fn listeners() -> impl Iterator<Item = (u16, u64)> {
    let families = [(libc::AF_INET, "/proc/net/tcp"), (libc::AF_INET6, "/proc/net/tcp6")];
    let of = |(family, table)| by_netlink(family as u8).unwrap_or_else(|| by_table(table));
    families.into_iter().flat_map(of)
}

fn by_netlink(family: u8) -> Option<Vec<(u16, u64)>> {
    let mut socket =
        Socket::new(Domain::from(AF_NETLINK), Type::DGRAM, Some(NETLINK_SOCK_DIAG.into())).ok()?;
    let mut request = ((HEADER_BYTES + REQUEST_BYTES) as u32).to_ne_bytes().to_vec();
    request.extend([SOCK_DIAG_BY_FAMILY, REQUEST_A_DUMP].into_iter().flat_map(u16::to_ne_bytes));
    request.resize(HEADER_BYTES, 0);
    request.extend([family, TCP, 0, 0].into_iter().chain((1u32 << LISTEN).to_ne_bytes()));
    request.resize(HEADER_BYTES + REQUEST_BYTES, 0);
    socket.send(&request).ok()?;
    let (mut found, mut buffer) = (Vec::new(), vec![0; 32 << 10]);
    loop {
        let length = socket.read(&mut buffer).ok().filter(|length| *length > 0)?;
        let mut rest = &buffer[..length];
        while !rest.is_empty() {
            let length = u32::from_ne_bytes(*rest.first_chunk()?) as usize;
            let body = rest.get(HEADER_BYTES..length)?;
            match u16::from_ne_bytes(*rest[4..].first_chunk()?) {
                DONE => return (body.first_chunk() == Some(&[0; 4])).then_some(found),
                SOCK_DIAG_BY_FAMILY => found.push((
                    u16::from_be_bytes(*body.get(PORT_AT..)?.first_chunk()?),
                    u32::from_ne_bytes(*body.get(INODE_AT..)?.first_chunk()?).into(),
                )),
                _ => return None,
            }
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

/// The kernel lists the listening sockets first, and the rest is long.
fn by_table(table: &str) -> Vec<(u16, u64)> {
    let rows = File::open(table).into_iter().flat_map(|file| BufReader::new(file).lines());
    let listeners = rows.map_while(Result::ok).skip(1).map_while(|row| {
        let columns: Vec<&str> = row.split_whitespace().collect();
        let port = u16::from_str_radix(columns.get(1)?.rsplit(':').next()?, 16).ok()?;
        (u32::from_str_radix(columns.get(3)?, 16) == Ok(LISTEN)).then_some(())?;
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
        assert!(listeners().any(|found| found == row));
    }
}
