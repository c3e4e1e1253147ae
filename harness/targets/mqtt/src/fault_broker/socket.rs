//! One non-blocking connection, plain or TLS, with or without WebSocket, and its two buffers.

use super::end::End;
use super::websocket::WebSocket;
use bytes::BytesMut;
use mio::net::TcpStream;
use rustls::{ServerConfig, ServerConnection};
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::time::Duration;

pub(super) struct Socket {
    stream: TcpStream,
    tls: Option<Box<ServerConnection>>,
    websocket: Option<Box<WebSocket>>,
    has_read: bool,
    pub incoming: BytesMut,
    /// Only whole packets are added.
    pub outgoing: Vec<u8>,
    /// Readiness comes as an edge, so it is remembered until a read would block.
    pub is_readable: bool,
}

impl Socket {
    pub fn new(stream: TcpStream, tls: Option<&Arc<ServerConfig>>) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let tls = tls.map(|config| ServerConnection::new(config.clone()).map(Box::new));
        Ok(Self {
            stream,
            tls: tls.transpose().map_err(io::Error::other)?,
            websocket: None,
            has_read: false,
            incoming: BytesMut::new(),
            outgoing: Vec::new(),
            is_readable: true,
        })
    }

    /// Reads once, through `scratch`. Packets may have come in even if this is the end.
    pub fn read(&mut self, scratch: &mut [u8]) -> Result<(), End> {
        let read = match &mut self.tls {
            None => self.stream.read(scratch),
            Some(tls) => read_tls(tls, &mut self.stream, scratch),
        };
        let bytes = &scratch[..self.length_of(read)?];
        if !self.has_read && !bytes.is_empty() {
            self.has_read = true;
            // An HTTP request begins with a capital, and a CONNECT does not.
            self.websocket = bytes[0].is_ascii_uppercase().then(Box::default);
        }
        match &mut self.websocket {
            Some(websocket) => websocket.read(bytes, &mut self.incoming)?,
            None => self.incoming.extend_from_slice(bytes),
        }
        Ok(())
    }

    /// Reads once below TLS and WebSocket, so that neither answers, and keeps nothing.
    pub fn discard(&mut self, scratch: &mut [u8]) -> Result<(), End> {
        let read = self.stream.read(scratch);
        self.length_of(read).map(drop)
    }

    fn length_of(&mut self, read: io::Result<usize>) -> Result<usize, End> {
        let cause = match read {
            Ok(0) => return Err(End::Closed),
            Ok(length) => return Ok(length),
            Err(cause) => cause,
        };
        match cause.kind() {
            ErrorKind::WouldBlock => self.is_readable = false,
            ErrorKind::Interrupted => {}
            ErrorKind::InvalidData if self.tls.as_ref().is_some_and(|it| it.is_handshaking()) => {
                return Err(End::Handshake(format!("its TLS handshake failed ({cause})")));
            }
            _ => return Err(End::Closed),
        }
        Ok(0)
    }

    /// Writes as much as the peer takes. A failure is left for a read to find, so that what the
    /// peer sent before it left is still judged.
    pub fn flush(&mut self) {
        let (stream, tls) = (&mut self.stream, &mut self.tls);
        let Some(websocket) = &mut self.websocket else {
            return write(stream, tls, &mut self.outgoing);
        };
        write(stream, tls, &mut websocket.outgoing);
        // Packets wait unframed for a slow peer, where the limit on a socket's backlog sees them.
        if websocket.outgoing.is_empty() && !self.outgoing.is_empty() {
            websocket.write(&mut self.outgoing);
            write(stream, tls, &mut websocket.outgoing);
        }
    }

    pub fn has_unwritten(&self) -> bool {
        !self.outgoing.is_empty()
            || self.websocket.as_ref().is_some_and(|it| !it.outgoing.is_empty())
            || self.tls.as_ref().is_some_and(|it| it.wants_write())
    }

    /// Writes what is left, and then ends each layer in order. Says whether the FIN is out; if not,
    /// it is to be called again.
    pub fn finish(&mut self) -> bool {
        if let Some(websocket) = &mut self.websocket {
            websocket.write(&mut self.outgoing);
            websocket.close();
        }
        self.flush();
        if !self.has_unwritten()
            && let Some(tls) = self.tls.as_mut().filter(|it| !it.is_handshaking())
        {
            tls.send_close_notify();
            self.flush();
        }
        if self.has_unwritten() {
            return false;
        }
        let _ = self.stream.shutdown(Shutdown::Write);
        true
    }

    /// Sends any TCP acknowledgement that the kernel is holding back.
    pub fn hurry(&self) {
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&self.stream).set_tcp_quickack(true);
    }

    /// Closes with a TCP reset.
    pub fn abort(self) {
        let _ = socket2::SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
    }
}

fn write(stream: &mut TcpStream, tls: &mut Option<Box<ServerConnection>>, bytes: &mut Vec<u8>) {
    let mut written = 0;
    loop {
        let rest = &bytes[written..];
        let more = match tls {
            Some(tls) if tls.wants_write() => tls.write_tls(stream).map(|_| None),
            _ if rest.is_empty() => break,
            Some(tls) => tls.writer().write(rest).map(Some),
            None => stream.write(rest).map(Some),
        };
        match more {
            Ok(Some(0)) | Err(_) => break,
            Ok(length) => written += length.unwrap_or(0),
        }
    }
    bytes.drain(..written);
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
