//! The server's side of a WebSocket on which only the server speaks, as in a watch.

use std::pin::pin;

use futures::future::select;
use futures::{SinkExt, Stream, StreamExt};
use http::{Request, Response, header};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};

/// A client's request to switch its connection to a WebSocket.
#[derive(Debug)]
pub struct Upgrade {
    response: Response<()>,
    connection: OnUpgrade,
}

impl Upgrade {
    /// `None` unless `request` is a valid opening handshake.
    pub fn of<B>(request: &mut Request<B>) -> Option<Self> {
        let mut response = create_response_with_body(request, || ()).ok()?;
        // A client that names subprotocols hangs up unless one is chosen.
        let offered = request.headers().get(header::SEC_WEBSOCKET_PROTOCOL);
        if let Some(last) = offered.and_then(|it| it.to_str().ok()?.rsplit(',').next()) {
            let chosen = last.trim().parse().ok()?;
            response.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, chosen);
        }
        Some(Self { response, connection: hyper::upgrade::on(request) })
    }

    /// Returns the 101 response. Once that is sent, each of `messages` follows as one text frame,
    /// until they end or the client closes. It must be called inside a tokio runtime.
    pub fn accept(self, messages: impl Stream<Item = String> + Send + 'static) -> Response<()> {
        tokio::spawn(async move {
            let Ok(connection) = self.connection.await else { return };
            let socket = TokioIo::new(connection);
            let socket = WebSocketStream::from_raw_socket(socket, Role::Server, None).await;
            let (mut sender, mut receiver) = socket.split();
            let sending = async {
                let mut messages = pin!(messages);
                while let Some(text) = messages.next().await {
                    sender.send(Message::text(text)).await?;
                }
                let normal = CloseFrame { code: CloseCode::Normal, reason: "".into() };
                sender.send(Message::Close(Some(normal))).await
            };
            // Reading is what answers the client's pings and its close.
            let reading = async { while let Some(Ok(_)) = receiver.next().await {} };
            select(pin!(sending), pin!(reading)).await;
        });
        self.response
    }
}
