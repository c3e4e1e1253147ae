//! One client connection to a port of 127.0.0.1.

use std::net::Ipv4Addr;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, header};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use socket2::{Domain, Type};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpSocket, TcpStream};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::net::{Network, SendError};

/// Which version of HTTP a client speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Protocol {
    /// Whichever the server picks in the TLS handshake; HTTP/1.1 without TLS.
    #[default]
    Negotiated,
    /// HTTP/1.1.
    Http1,
    /// HTTP/2; without TLS, by prior knowledge.
    Http2,
}

#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub network: Network,
    pub port: u16,
    pub tls: Option<ClientConfig>,
    pub protocol: Protocol,
}

impl Target {
    pub async fn connect(&self) -> Result<TcpStream, SendError> {
        let connect = async {
            let socket = self.network.socket(Domain::IPV4, Type::STREAM, None)?;
            socket.set_nonblocking(true)?;
            let socket = TcpSocket::from_std_stream(socket.into());
            socket.connect((Ipv4Addr::LOCALHOST, self.port).into()).await
        };
        let socket = connect.await.map_err(SendError::connecting)?;
        // Polling a closed port can connect a socket to itself, when the kernel picks that port.
        if socket.local_addr().is_ok_and(|local| local.port() == self.port) {
            return Err(SendError::Refused);
        }
        socket.set_nodelay(true).map_err(SendError::connecting)?;
        Ok(socket)
    }

    pub async fn secure(
        &self,
        socket: TcpStream,
        mut config: ClientConfig,
    ) -> Result<TlsStream<TcpStream>, SendError> {
        config.alpn_protocols = match self.protocol {
            Protocol::Negotiated => vec![b"h2".to_vec(), b"http/1.1".to_vec()],
            Protocol::Http1 => vec![b"http/1.1".to_vec()],
            Protocol::Http2 => vec![b"h2".to_vec()],
        };
        TlsConnector::from(Arc::new(config))
            .connect(ServerName::from(std::net::IpAddr::from(Ipv4Addr::LOCALHOST)), socket)
            .await
            .map_err(SendError::handshaking)
    }
}

#[derive(Debug)]
pub(crate) enum Connection {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

impl Connection {
    pub async fn open(target: &Target) -> Result<Self, SendError> {
        let socket = target.connect().await?;
        let Some(config) = target.tls.clone() else {
            return Self::handshake(socket, target.protocol == Protocol::Http2).await;
        };
        let socket = target.secure(socket, config).await?;
        let is_http2 = socket.get_ref().1.alpn_protocol() == Some(b"h2");
        if target.protocol == Protocol::Http2 && !is_http2 {
            return Err(SendError::Tls("the server does not offer HTTP/2".into()));
        }
        Self::handshake(socket, is_http2).await
    }

    async fn handshake<T>(socket: T, is_http2: bool) -> Result<Self, SendError>
    where
        T: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let socket = TokioIo::new(socket);
        if is_http2 {
            let handshake = http2::handshake(TokioExecutor::new(), socket);
            let (sender, driver) = handshake.await.map_err(SendError::exchanging)?;
            tokio::spawn(driver);
            Ok(Self::Http2(sender))
        } else {
            let (sender, driver) = http1::handshake(socket).await.map_err(SendError::exchanging)?;
            tokio::spawn(driver);
            Ok(Self::Http1(sender))
        }
    }

    /// Whether the connection can carry another request. The runtime is paused between requests, so
    /// this first lets it run long enough to notice a connection that closed in the meantime.
    pub async fn is_usable(&mut self) -> bool {
        for _ in 0..3 {
            tokio::task::yield_now().await;
        }
        self.ready().await.is_ok()
    }

    /// Another handle on it, if it is HTTP/2 and still open.
    pub fn share(&self) -> Option<Self> {
        match self {
            Self::Http2(sender) if !sender.is_closed() => Some(Self::Http2(sender.clone())),
            _ => None,
        }
    }

    async fn ready(&mut self) -> hyper::Result<()> {
        match self {
            Self::Http1(sender) => sender.ready().await,
            Self::Http2(sender) => sender.ready().await,
        }
    }

    /// Sends the path and query of `request` to the target, whatever host its URI names.
    pub async fn send(
        &mut self,
        target: &Target,
        request: Request<Bytes>,
    ) -> Result<Response<Incoming>, SendError> {
        let local = |error: &dyn std::fmt::Display| SendError::Local(error.to_string());
        let mut request = request.map(Full::new);
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str()).to_owned();
        let host = format!("127.0.0.1:{}", target.port);
        self.ready().await.map_err(SendError::exchanging)?;
        let reply = match self {
            Self::Http1(sender) => {
                *request.uri_mut() = path.parse().map_err(|e| local(&e))?;
                let host = HeaderValue::try_from(host).map_err(|e| local(&e))?;
                request.headers_mut().entry(header::HOST).or_insert(host);
                sender.send_request(request).await
            }
            Self::Http2(sender) => {
                let scheme = if target.tls.is_some() { "https" } else { "http" };
                let uri = format!("{scheme}://{host}{path}");
                *request.uri_mut() = uri.parse().map_err(|e| local(&e))?;
                sender.send_request(request).await
            }
        };
        reply.map_err(SendError::exchanging)
    }
}
