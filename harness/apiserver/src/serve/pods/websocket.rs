//! An exec over WebSocket, where the first byte of each message names its stream.

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};
use tokio_tungstenite::tungstenite::{Message, Result};

const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const END_OF_INPUT: [u8; 2] = [255, 0];
/// Below the limit that any client sets on a message.
const MESSAGE_BYTES_MAX: usize = 1 << 20;

/// An output is `None` if the client has not asked for it.
pub(super) struct Script {
    pub is_client_go: bool,
    /// Whether the command ends only after its input has.
    pub reads_input: bool,
    pub stdout: Option<Bytes>,
    pub stderr: Option<Bytes>,
    pub status: Bytes,
}

pub(super) async fn play(
    connection: impl AsyncRead + AsyncWrite + Unpin,
    script: Script,
) -> Result<()> {
    let mut socket = WebSocketStream::from_raw_socket(connection, Role::Server, None).await;
    let mut awaits_input = script.reads_input;
    let is_end_of_input = |it: &Message| matches!(it, Message::Binary(it) if **it == END_OF_INPUT);
    // Older releases drop what arrives before they have set up their streams, which a real command
    // is too slow to meet. A round trip gives them that time, with no timer.
    if script.is_client_go {
        socket.send(Message::Ping(Bytes::new())).await?;
        while let Some(message) = socket.next().await.transpose()?.filter(|it| !it.is_pong()) {
            awaits_input &= !is_end_of_input(&message);
        }
    }
    let message = |stream: u8, bytes: &[u8]| Message::binary([&[stream], bytes].concat());
    for (stream, output) in [(STDOUT, script.stdout), (STDERR, script.stderr)] {
        for chunk in output.unwrap_or_default().chunks(MESSAGE_BYTES_MAX) {
            socket.send(message(stream, chunk)).await?;
        }
    }
    while awaits_input && let Some(message) = socket.next().await.transpose()? {
        awaits_input = !is_end_of_input(&message);
    }
    socket.send(message(STATUS, &script.status)).await?;
    socket.close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() })).await?;
    // Closing with input unread would reset the connection, and the client could lose the output.
    let mut connection = socket.into_inner();
    connection.shutdown().await?;
    tokio::io::copy(&mut connection, &mut tokio::io::sink()).await?;
    Ok(())
}
