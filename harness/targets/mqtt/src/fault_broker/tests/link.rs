//! A scripted client's end of a connection. It never blocks, since the broker shares its thread.

use bytes::{Buf, BytesMut};
use rustls::ClientConnection;
use socket2::Socket;
use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;

pub const UPGRADE: &str = "GET /any/path HTTP/1.1\r\nHost: broker\r\nConnection: Upgrade\r\n\
    Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Protocol: chat, mqtt\r\n\r\n";
pub const BINARY: u8 = 0x82;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Fin,
    Reset,
}

pub struct Link {
    /// What has come through all the layers.
    pub incoming: BytesMut,
    pub ending: Option<Ending>,
    /// The first byte of each WebSocket control frame that has come.
    pub controls: Vec<u8>,
    /// All that has come on the socket, in whatever layer.
    pub bytes_read: usize,
    socket: Socket,
    tls: Option<ClientConnection>,
    /// Frames that are not yet whole, once it has been upgraded.
    frames: Option<BytesMut>,
    unsent: Vec<u8>,
}

impl Link {
    pub fn new(socket: Socket, mut tls: Option<ClientConnection>) -> Self {
        socket.set_nonblocking(true).unwrap();
        tls.iter_mut().for_each(|tls| tls.set_buffer_limit(None));
        let (incoming, controls, unsent) = Default::default();
        Self { incoming, ending: None, controls, bytes_read: 0, socket, tls, frames: None, unsent }
    }

    /// Takes the answer to [`UPGRADE`], once it is whole. Frames follow.
    pub fn take_upgrade(&mut self) -> Option<String> {
        let length = self.incoming.windows(4).position(|it| it == b"\r\n\r\n")? + 4;
        let response = self.incoming.split_to(length);
        self.frames = Some(self.incoming.split());
        Some(String::from_utf8_lossy(&response).to_lowercase())
    }

    pub fn send(&mut self, bytes: &[u8]) {
        match self.frames {
            Some(_) => self.send_unframed(&frame(BINARY, bytes)),
            None => self.send_unframed(bytes),
        }
    }

    pub fn send_unframed(&mut self, bytes: &[u8]) {
        match &mut self.tls {
            Some(tls) => tls.writer().write_all(bytes).unwrap(),
            None => self.unsent.extend(bytes),
        }
        self.write();
    }

    pub fn hang_up(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    pub fn pump(&mut self) {
        self.write();
        let mut chunk = [0; 8192];
        while self.ending.is_none() {
            match self.socket.read(&mut chunk) {
                Ok(0) => self.ending = Some(Ending::Fin),
                Ok(length) => self.take_in(&chunk[..length]),
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                Err(_) => self.ending = Some(Ending::Reset),
            }
        }
    }

    fn write(&mut self) {
        while let Some(tls) = self.tls.as_mut().filter(|tls| tls.wants_write()) {
            tls.write_tls(&mut self.unsent).unwrap();
        }
        if !self.unsent.is_empty() {
            let written = self.socket.write(&self.unsent).unwrap_or(0);
            self.unsent.drain(..written);
        }
    }

    fn take_in(&mut self, mut bytes: &[u8]) {
        self.bytes_read += bytes.len();
        let mut plain = Vec::new();
        while !bytes.is_empty() {
            let Some(tls) = &mut self.tls else { break };
            tls.read_tls(&mut bytes).unwrap();
            tls.process_new_packets().unwrap();
            let _ = tls.reader().read_to_end(&mut plain);
        }
        plain.extend(bytes);
        let Some(frames) = &mut self.frames else { return self.incoming.extend(plain) };
        frames.extend(plain);
        while let Some((first, payload)) = take_frame(frames) {
            match first {
                BINARY => self.incoming.extend(payload),
                _ => self.controls.push(first),
            }
        }
    }
}

/// A masked frame, as a client sends it.
pub fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    const MASK: [u8; 4] = [1, 2, 3, 4];
    let mut out = match payload.len() {
        length @ ..126 => vec![first, 0x80 | length as u8],
        length => [&[first, 0xff][..], &(length as u64).to_be_bytes()].concat(),
    };
    out.extend(MASK);
    out.extend(payload.iter().zip(MASK.iter().cycle()).map(|(byte, mask)| byte ^ mask));
    out
}

fn take_frame(frames: &mut BytesMut) -> Option<(u8, BytesMut)> {
    let mut rest = &frames[..];
    let first = rest.try_get_u8().ok()?;
    let length = match rest.try_get_u8().ok()? {
        126 => rest.try_get_u16().ok()?.into(),
        127 => rest.try_get_u64().ok()? as usize,
        length => length.into(),
    };
    let payload = BytesMut::from(rest.get(..length)?);
    frames.advance(frames.len() - rest.len() + length);
    Some((first, payload))
}
