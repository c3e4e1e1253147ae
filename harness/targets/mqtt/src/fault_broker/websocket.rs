//! MQTT over WebSocket, as a filter between two buffers. It does no I/O.

use super::end::End;
use crate::wire::encode;
use bytes::{Bytes, BytesMut};
use std::io::{self, ErrorKind, Read, Write};
use tungstenite::handshake::machine::TryParse;
use tungstenite::handshake::server::{Request, create_response, write_response};
use tungstenite::http::HeaderValue;
use tungstenite::http::header::SEC_WEBSOCKET_PROTOCOL;
use tungstenite::protocol::{Role, WebSocketConfig, WebSocketContext};
use tungstenite::{Error, Message};

const REQUEST_BYTES_MAX: usize = 64 << 10;
/// tungstenite fills this much with zeros before each read.
const READ_BYTES: usize = 16 << 10;
const SUBPROTOCOLS: [&str; 2] = ["mqtt", "mqttv3.1"];
const BAD_REQUEST: &[u8] =
    b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

#[derive(Default)]
pub(super) struct WebSocket {
    /// The answer to the handshake, and then frames.
    pub outgoing: Vec<u8>,
    request: Vec<u8>,
    /// `None` until the handshake is done.
    frames: Option<WebSocketContext>,
}

impl WebSocket {
    /// Takes in `bytes` from the client, and adds what their frames carry to `packets`.
    pub fn read(&mut self, bytes: &[u8], packets: &mut BytesMut) -> Result<(), End> {
        let Some(frames) = &mut self.frames else {
            self.request.extend(bytes);
            return match self.upgrade() {
                Ok(Some(rest)) => self.read(&rest, packets),
                Ok(None) => Ok(()),
                Err(why) => {
                    self.outgoing.extend(BAD_REQUEST);
                    let what = "it speaks HTTP, but does not open a WebSocket for MQTT";
                    Err(End::Handshake(format!("{what} ({why})")))
                }
            };
        };
        let mut pipe = Pipe { incoming: bytes, outgoing: &mut self.outgoing };
        loop {
            match frames.read(&mut pipe) {
                Ok(Message::Binary(bytes)) => packets.extend_from_slice(&bytes),
                Ok(Message::Text(_)) | Err(Error::Utf8(_)) => {
                    return Err(End::Frame("it is a text frame, and MQTT needs binary ones"));
                }
                // tungstenite answers a ping or a close in the next read.
                Ok(_) => {}
                Err(Error::Io(_)) => return Ok(()),
                Err(Error::ConnectionClosed | Error::AlreadyClosed) => return Err(End::Closed),
                Err(_) => return Err(End::Frame("it breaks a rule of WebSocket")),
            }
        }
    }

    /// Moves `packets` into frames, one each.
    pub fn write(&mut self, packets: &mut Vec<u8>) {
        if let Some(frames) = &mut self.frames {
            let mut pipe = Pipe { incoming: &[], outgoing: &mut self.outgoing };
            for packet in encode::split(packets) {
                // This fails only after a close, when nobody is left to read.
                let _ = frames.write(&mut pipe, Message::Binary(Bytes::copy_from_slice(packet)));
            }
        }
        packets.clear();
    }

    pub fn close(&mut self) {
        if let Some(frames) = &mut self.frames {
            let _ = frames.close(&mut Pipe { incoming: &[], outgoing: &mut self.outgoing }, None);
        }
    }

    /// Answers the request once it is whole, and gives the bytes that came after it.
    fn upgrade(&mut self) -> Result<Option<Vec<u8>>, Box<dyn std::error::Error>> {
        let Some((length, request)) = Request::try_parse(&self.request)? else {
            let is_too_long = self.request.len() > REQUEST_BYTES_MAX;
            return if is_too_long { Err("the request does not end".into()) } else { Ok(None) };
        };
        let mut response = create_response(&request)?;
        let offered: Vec<&str> = (request.headers().get_all(SEC_WEBSOCKET_PROTOCOL).iter())
            .flat_map(|list| list.to_str().unwrap_or_default().split(',').map(str::trim))
            .collect();
        if let Some(name) = SUBPROTOCOLS.into_iter().find(|name| offered.contains(name)) {
            response.headers_mut().insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(name));
        } else if !offered.is_empty() {
            return Err(format!("it asks for the subprotocol {}", offered.join(", ")).into());
        }
        write_response(&mut self.outgoing, &response)?;
        let config = WebSocketConfig::default().read_buffer_size(READ_BYTES).write_buffer_size(0);
        self.frames = Some(WebSocketContext::new(Role::Server, Some(config)));
        Ok(Some(std::mem::take(&mut self.request).split_off(length)))
    }
}

/// What tungstenite takes for a socket. Its only error is that nothing is left to read.
struct Pipe<'a> {
    incoming: &'a [u8],
    outgoing: &'a mut Vec<u8>,
}

impl Read for Pipe<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        if self.incoming.is_empty() {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.incoming.read(to)
    }
}

impl Write for Pipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.outgoing.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
