//! One TLS connection that is driven by hand: to see a certificate, or to send a request in parts.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use http::Request;
use rustls::ClientConfig;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio_rustls::client::TlsStream;

use crate::Environment;
use crate::net::client::new_runtime;
use crate::net::connection::Target;
use crate::net::waiting::within;
use crate::net::{Presented, Protocol, SendError, Trust};
use crate::tcp_table::TcpTable;

struct Line {
    stream: TlsStream<TcpStream>,
    runtime: Runtime,
}

impl Line {
    fn open(
        environment: &Environment,
        port: u16,
        config: ClientConfig,
        timeout: Duration,
    ) -> Result<Self, SendError> {
        let network = environment.network.clone();
        let target = Target { network, port, tls: None, protocol: Protocol::Http1 };
        let runtime = new_runtime()?;
        let stream = within(&runtime, &environment.clock, timeout, async {
            target.secure(target.connect().await?, config).await
        })?;
        Ok(Self { stream, runtime })
    }
}

impl Trust {
    /// The certificate that the server on `port` gives a new connection, trusted or not.
    pub fn presented_on(
        &self,
        environment: &Environment,
        port: u16,
        timeout: Duration,
    ) -> Result<Presented, SendError> {
        let Line { mut stream, runtime } =
            Line::open(environment, port, self.onlooker_config(), timeout)?;
        let chain = stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec();
        let _ = runtime.block_on(stream.shutdown());
        Ok(Presented(chain))
    }
}

/// An HTTP/1.1 request whose last bytes are held back, as if their packet were late. For that long,
/// the server is in the middle of it.
pub struct HeldRequest {
    line: Line,
    environment: Environment,
    rest: Bytes,
}

impl HeldRequest {
    /// Whether this system can tell that a server has read what it was sent.
    pub fn is_supported(environment: &Environment) -> bool {
        let table = TcpTable::open(&environment.network);
        table.is_some_and(|mut it| it.listeners(socket2::Domain::IPV4).is_some())
    }

    /// Connects to `port`, and sends the head of `request` and half of its body.
    pub fn begin(
        environment: &Environment,
        port: u16,
        trust: &Trust,
        request: &Request<Bytes>,
        timeout: Duration,
    ) -> Result<Self, SendError> {
        let (method, uri, length) = (request.method(), request.uri(), request.body().len());
        let mut first = Vec::from(format!(
            "{method} {uri} HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\ncontent-length: {length}\r\n"
        ));
        for (name, value) in request.headers() {
            first.extend([name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
        }
        first.extend([b"\r\n", &request.body()[..length / 2]].concat());
        let mut line = Line::open(environment, port, trust.client_config(), timeout)?;
        let Line { stream, runtime } = &mut line;
        within(runtime, &environment.clock, timeout, write(stream, &first))?;
        let rest = request.body().slice(length / 2..);
        Ok(Self { line, environment: environment.clone(), rest })
    }

    /// Whether the server has accepted the connection, and has taken every byte so far from its socket.
    pub fn has_been_read(&self) -> bool {
        let socket = self.line.stream.get_ref().0;
        let has_been_read = |ours: SocketAddr, theirs: SocketAddr| {
            let mut table = TcpTable::open(&self.environment.network)?;
            let (near, far) = (table.find(ours, theirs)?, table.find(theirs, ours)?);
            Some(far.inode != 0 && far.received >= near.written && far.unread == 0)
        };
        let ends = socket.local_addr().ok().zip(socket.peer_addr().ok());
        ends.and_then(|(ours, theirs)| has_been_read(ours, theirs)) == Some(true)
    }

    /// Sends the rest, and returns the status of the response. The connection stays open.
    pub fn finish(&mut self, timeout: Duration) -> Result<u16, SendError> {
        let Line { stream, runtime } = &mut self.line;
        within(runtime, &self.environment.clock, timeout, async {
            // A server may have responded early, and closed its end.
            let _ = write(stream, &self.rest).await;
            let mut start = [0; "HTTP/1.1 200".len()];
            stream.read_exact(&mut start).await.map_err(|_| SendError::Closed)?;
            let start = String::from_utf8_lossy(&start);
            let status = start.split_once(' ').and_then(|(_, status)| status.parse().ok());
            status.ok_or_else(|| SendError::Malformed(format!("it begins with {start:?}")))
        })
    }
}

async fn write(stream: &mut TlsStream<TcpStream>, bytes: &[u8]) -> Result<(), SendError> {
    stream.write_all(bytes).await.map_err(|_| SendError::Closed)?;
    stream.flush().await.map_err(|_| SendError::Closed)
}
