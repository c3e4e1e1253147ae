//! One non-blocking connection, plain or TLS, with its two buffers.

use bytes::BytesMut;
use mio::net::TcpStream;
use rustls::{ServerConfig, ServerConnection};
use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::time::Duration;

pub(super) struct Socket {
    stream: TcpStream,
    tls: Option<Box<ServerConnection>>,
    pub incoming: BytesMut,
    pub outgoing: Vec<u8>,
    /// Readiness comes as an edge, so it is remembered until a read would block.
    pub is_readable: bool,
}

impl Socket {
    pub fn new(stream: TcpStream, tls: Option<&Arc<ServerConfig>>) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let tls = tls.map(|config| ServerConnection::new(config.clone()).map(Box::new));
        let tls = tls.transpose().map_err(io::Error::other)?;
        Ok(Self { stream, tls, incoming: BytesMut::new(), outgoing: Vec::new(), is_readable: true })
    }

    /// Reads once, through `scratch`. The end of the stream is an error, as a reset is; a failure of
    /// TLS is `InvalidData`.
    pub fn read(&mut self, scratch: &mut [u8]) -> io::Result<()> {
        let read = match &mut self.tls {
            None => self.stream.read(scratch),
            Some(tls) => read_tls(tls, &mut self.stream, scratch),
        };
        match read {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(length) => self.incoming.extend_from_slice(&scratch[..length]),
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => self.is_readable = false,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
        Ok(())
    }

    /// Writes as much as the peer takes. A failure is left for a read to find, so that what the
    /// peer sent before it left is still judged.
    pub fn flush(&mut self) {
        let mut written = 0;
        loop {
            let rest = &self.outgoing[written..];
            let more = match &mut self.tls {
                Some(tls) if tls.wants_write() => tls.write_tls(&mut self.stream).map(|_| None),
                _ if rest.is_empty() => break,
                Some(tls) => tls.writer().write(rest).map(Some),
                None => self.stream.write(rest).map(Some),
            };
            match more {
                Ok(Some(0)) | Err(_) => break,
                Ok(length) => written += length.unwrap_or(0),
            }
        }
        self.outgoing.drain(..written);
    }

    pub fn is_handshaking(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.is_handshaking())
    }

    /// Makes the close that follows a TCP reset.
    pub fn abort(&self) {
        let _ = socket2::SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
    }
}

fn read_tls(
    tls: &mut ServerConnection,
    stream: &mut TcpStream,
    to: &mut [u8],
) -> io::Result<usize> {
    loop {
        match tls.reader().read(to) {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
            read => return read,
        }
        tls.read_tls(stream)?;
        tls.process_new_packets().map_err(|cause| io::Error::new(ErrorKind::InvalidData, cause))?;
    }
}
