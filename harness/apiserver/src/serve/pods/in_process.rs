//! An exec for a client in this process.

use std::io;

use bytes::Bytes;
use futures::TryFutureExt;
use http::{Request, header};
use http_body_util::Empty;
use hyper::client::conn::http1;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::session::Session;

const PIPE_BYTES: usize = 64 << 10;
const SWITCHING: &[u8] = b"HTTP/1.1 101 Switching Protocols\r\nupgrade: websocket\r\n\r\n";

/// Plays `session` on a pipe in memory. A client finds the other end in its response's extensions.
///
/// Only hyper can make such an extension, so a request and a 101 go through the pipe first.
pub(in crate::serve) async fn upgrade_in_process(session: Session) -> io::Result<OnUpgrade> {
    let (theirs, ours) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(async move {
        let (mut ours, mut line) = (BufReader::new(ours), String::new());
        while ours.read_line(&mut line).await? > "\r\n".len() {}
        ours.write_all(SWITCHING).await?;
        session.play(ours).await;
        io::Result::Ok(())
    });
    let (mut sender, connection) =
        http1::handshake(TokioIo::new(theirs)).map_err(io::Error::other).await?;
    tokio::spawn(connection.with_upgrades());
    let request = Request::get("/").header(header::UPGRADE, "websocket");
    let request = request.body(Empty::<Bytes>::new()).map_err(io::Error::other)?;
    Ok(hyper::upgrade::on(sender.send_request(request).map_err(io::Error::other).await?))
}
