//! Asks Linux about the TCP sockets of a network, through netlink.

use crate::net::Network;
use socket2::{Domain, Socket, Type};
use std::io::Read;
use std::net::{IpAddr, SocketAddr};

const AF_NETLINK: i32 = 16;
const NETLINK_SOCK_DIAG: i32 = 4;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const REQUEST_ONE: u16 = 0x1;
const REQUEST_A_DUMP: u16 = 0x301;
const DONE: u16 = 3;
const TCP: u8 = 6;
pub(crate) const LISTEN: u8 = 10;
const TIME_WAIT: u8 = 6;
/// The attribute that holds a `tcp_info`.
const INFO: u16 = 2;
/// The sizes of `nlmsghdr`, `inet_diag_req_v2` and `inet_diag_msg`.
const HEADER_BYTES: usize = 16;
const REQUEST_BYTES: usize = 56;
const MESSAGE_BYTES: usize = 72;
/// Offsets in `inet_diag_msg`.
const PORTS_AT: usize = 4;
const ADDRESSES_AT: usize = 8;
const UNREAD_AT: usize = 56;
const INODE_AT: usize = 68;
/// Offsets in `tcp_info`.
const RECEIVED_AT: usize = 128;
const UNSENT_AT: usize = 144;
const SENT_AT: usize = 200;
const RESENT_AT: usize = 208;

#[derive(Clone, Copy, Debug)]
pub(crate) struct TcpSocket {
    pub inode: u64,
    pub local: SocketAddr,
    pub remote: SocketAddr,
    pub is_listening: bool,
    /// How many bytes its owner has written to it. Only [`TcpTable::find`] counts them.
    pub written: u64,
    /// How many bytes have arrived at it.
    pub received: u64,
    /// How many of those its owner has yet to read.
    pub unread: u32,
}

#[derive(Debug)]
pub(crate) struct TcpTable {
    netlink: Socket,
    buffer: Vec<u8>,
}

impl TcpTable {
    pub fn open(network: &Network) -> Option<Self> {
        let protocol = Some(NETLINK_SOCK_DIAG.into());
        let netlink = network.socket(Domain::from(AF_NETLINK), Type::DGRAM, protocol).ok()?;
        Some(Self { netlink, buffer: vec![0; 32 << 10] })
    }

    pub fn listeners(&mut self, family: Domain) -> Option<Vec<TcpSocket>> {
        self.ask(REQUEST_A_DUMP, family, 1 << LISTEN, &[])
    }

    /// Listeners and connections. This walks a large table, and takes about a millisecond.
    pub fn all(&mut self, family: Domain) -> Option<Vec<TcpSocket>> {
        self.ask(REQUEST_A_DUMP, family, !(1 << TIME_WAIT), &[])
    }

    /// One end of a connection.
    pub fn find(&mut self, local: SocketAddr, remote: SocketAddr) -> Option<TcpSocket> {
        let mut id = [local.port().to_be_bytes(), remote.port().to_be_bytes()].concat();
        for address in [local.ip(), remote.ip()] {
            match address {
                IpAddr::V4(address) => id.extend(address.octets().into_iter().chain([0; 12])),
                IpAddr::V6(address) => id.extend(address.octets()),
            }
        }
        // Any interface, and any cookie.
        id.extend([0; 4].into_iter().chain([0xff; 8]));
        let found = self.ask(REQUEST_ONE, Domain::for_address(local), !0, &id)?.pop()?;
        (!found.is_listening).then_some(found)
    }

    fn ask(
        &mut self,
        flags: u16,
        family: Domain,
        states: u32,
        id: &[u8],
    ) -> Option<Vec<TcpSocket>> {
        let extras = if flags == REQUEST_ONE { 1 << (INFO - 1) } else { 0 };
        let mut request = ((HEADER_BYTES + REQUEST_BYTES) as u32).to_ne_bytes().to_vec();
        request.extend([SOCK_DIAG_BY_FAMILY, flags].into_iter().flat_map(u16::to_ne_bytes));
        request.resize(HEADER_BYTES, 0);
        request.extend([i32::from(family) as u8, TCP, extras, 0]);
        request.extend(states.to_ne_bytes().iter().chain(id));
        request.resize(HEADER_BYTES + REQUEST_BYTES, 0);
        self.netlink.send(&request).ok()?;
        let mut found = Vec::new();
        loop {
            let length = self.netlink.read(&mut self.buffer).ok().filter(|length| *length > 0)?;
            let mut rest = &self.buffer[..length];
            while !rest.is_empty() {
                let length = u32::from_ne_bytes(bytes_at(rest, 0)?) as usize;
                let body = rest.get(HEADER_BYTES..length)?;
                match u16::from_ne_bytes(bytes_at(rest, 4)?) {
                    DONE => return (body.first_chunk() == Some(&[0; 4])).then_some(found),
                    SOCK_DIAG_BY_FAMILY => found.push(parse(body)?),
                    _ => return None,
                }
                rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
            }
            if flags == REQUEST_ONE {
                return Some(found);
            }
        }
    }
}

fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn parse(message: &[u8]) -> Option<TcpSocket> {
    let [family, state] = bytes_at(message, 0)?;
    let end = |index: usize| {
        let port = u16::from_be_bytes(bytes_at(message, PORTS_AT + 2 * index)?);
        let address = if i32::from(family) == libc::AF_INET {
            IpAddr::from(bytes_at::<4>(message, ADDRESSES_AT + 16 * index)?)
        } else {
            IpAddr::from(bytes_at::<16>(message, ADDRESSES_AT + 16 * index)?).to_canonical()
        };
        Some(SocketAddr::new(address, port))
    };
    let info = info(message.get(MESSAGE_BYTES..)?).unwrap_or_default();
    let count = |at| bytes_at(info, at).map_or(0, u64::from_ne_bytes);
    let unsent = bytes_at(info, UNSENT_AT).map_or(0, u32::from_ne_bytes);
    Some(TcpSocket {
        inode: u32::from_ne_bytes(bytes_at(message, INODE_AT)?).into(),
        local: end(0)?,
        remote: end(1)?,
        is_listening: state == LISTEN,
        written: count(SENT_AT).saturating_sub(count(RESENT_AT)) + u64::from(unsent),
        received: count(RECEIVED_AT),
        unread: u32::from_ne_bytes(bytes_at(message, UNREAD_AT)?),
    })
}

fn info(mut attributes: &[u8]) -> Option<&[u8]> {
    loop {
        let length = usize::from(u16::from_ne_bytes(bytes_at(attributes, 0)?));
        let value = attributes.get(4..length)?;
        if u16::from_ne_bytes(bytes_at(attributes, 2)?) == INFO {
            return Some(value);
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::io::Write;
    use std::net::TcpStream;

    #[test]
    fn what_one_end_has_written_is_ahead_of_what_the_other_has_received_until_it_arrives() {
        let listener = Network::default().listen(0).unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (mut server, from) = listener.accept().unwrap();
        let to = client.peer_addr().unwrap();
        client.set_nonblocking(true).unwrap();
        let mut written = 0;
        while let Ok(length) = client.write(&[0; 1 << 16]) {
            written += length;
        }
        let mut table = TcpTable::open(&Network::default()).unwrap();
        assert_eq!(table.find(from, to).unwrap().written, written as u64);
        assert!(table.find(to, from).unwrap().received < written as u64);
        server.read_exact(&mut vec![0; written]).unwrap();
        assert_eq!(table.find(to, from).unwrap().received, written as u64);
    }
}
