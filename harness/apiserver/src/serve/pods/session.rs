//! The switch of an exec's connection to SPDY or WebSocket.

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Response, StatusCode, header};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::scripts::PodOutput;
use super::{spdy, websocket};
use crate::object::encode;
use crate::{Call, Status};

const V4: &str = "v4.channel.k8s.io";
const V5: &str = "v5.channel.k8s.io";
const SPDY_PROTOCOL: HeaderName = HeaderName::from_static("x-stream-protocol-version");

/// A valid request to switch protocols.
pub(super) struct Handshake {
    response: Response<Bytes>,
    transport: Transport,
    wants: Streams,
}

#[derive(Clone, Copy)]
enum Transport {
    Spdy,
    WebSocket { is_client_go: bool, has_status: bool },
}

#[derive(Clone, Copy)]
struct Streams {
    stdin: bool,
    stdout: bool,
    stderr: bool,
    tty: bool,
}

/// In the extensions of a 101: what to say once the connection has switched.
#[derive(Clone)]
pub(in crate::serve) struct Session {
    transport: Transport,
    wants: Streams,
    output: PodOutput,
}

impl Handshake {
    pub fn of(call: &Call) -> Result<Self, Status> {
        let offers = |name: HeaderName| {
            let values = call.request().headers().get_all(name).iter();
            Vec::from_iter(
                values.flat_map(|it| it.to_str().unwrap_or("").split(',')).map(str::trim),
            )
        };
        let upgrade = call.header(header::UPGRADE);
        let mut headers = vec![(header::CONNECTION, "Upgrade"), (header::UPGRADE, upgrade)];
        let accept_key = derive_accept_key(call.header(header::SEC_WEBSOCKET_KEY).as_bytes());
        let transport = if upgrade.eq_ignore_ascii_case("websocket") {
            let offered = offers(header::SEC_WEBSOCKET_PROTOCOL);
            let known = offered.iter().find(|it| [V5, V4, "channel.k8s.io"].contains(it));
            let chosen = *known.ok_or_else(|| no_common_protocol(&offered))?;
            headers.push((header::SEC_WEBSOCKET_PROTOCOL, chosen));
            headers.push((header::SEC_WEBSOCKET_ACCEPT, &accept_key));
            // Every other client offers an older version too.
            Transport::WebSocket {
                is_client_go: offered == [V5],
                has_status: chosen.starts_with('v'),
            }
        } else if upgrade.eq_ignore_ascii_case("SPDY/3.1") {
            let offered = offers(SPDY_PROTOCOL);
            let chosen = offered.contains(&V4).then_some(V4);
            headers.push((SPDY_PROTOCOL, chosen.ok_or_else(|| no_common_protocol(&offered))?));
            Transport::Spdy
        } else {
            return Err(Status::bad_request("Upgrade request required"));
        };
        let [stdin, stdout, stderr, tty] =
            ["stdin", "stdout", "stderr", "tty"].map(|it| call.flag(it));
        let wants = Streams { stdin, stdout, stderr: stderr && !tty, tty };
        if !(wants.stdin || wants.stdout || wants.stderr) {
            return Err(Status::bad_request(
                "you must specify at least 1 of stdin, stdout, stderr",
            ));
        }
        let mut response = Response::new(Bytes::new());
        *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
        for (name, text) in headers {
            response.headers_mut().extend(HeaderValue::try_from(text).ok().map(|it| (name, it)));
        }
        Ok(Self { response, transport, wants })
    }

    pub fn accept(self, mut output: PodOutput) -> Response<Bytes> {
        let Self { mut response, transport, wants } = self;
        // A terminal has one stream for both.
        if wants.tty {
            output.stdout = [output.stdout, std::mem::take(&mut output.stderr)].concat().into();
        }
        response.extensions_mut().insert(Session { transport, wants, output });
        response
    }
}

impl Session {
    /// Plays it in a task of its own, once hyper has sent the 101 and gives up the connection.
    #[cfg_attr(not(feature = "loopback"), allow(dead_code))]
    pub fn play_after(self, upgrade: OnUpgrade) {
        tokio::spawn(async move {
            if let Ok(connection) = upgrade.await {
                self.play(TokioIo::new(connection)).await;
            }
        });
    }

    /// It sets no timer, so it works the same on any clock. A client that hangs up just ends it.
    pub(super) async fn play(self, connection: impl AsyncRead + AsyncWrite + Unpin) {
        let Self { transport, wants, output } = self;
        let stdout = wants.stdout.then_some(output.stdout);
        let stderr = wants.stderr.then_some(output.stderr);
        // client-go gives up on its input once the command has ended, and whoever feeds it then
        // blocks. So the command reads to the end, as `cat` or `psql` does.
        let reads_input = wants.stdin && !wants.tty;
        match transport {
            Transport::Spdy => {
                let status = exit_status(output.exit_code);
                let script =
                    spdy::Script { has_input: wants.stdin, reads_input, stdout, stderr, status };
                let _ = spdy::play(connection, script).await;
            }
            Transport::WebSocket { is_client_go, has_status } => {
                let status = match output.exit_code {
                    code if has_status => exit_status(code),
                    0 => Bytes::new(),
                    code => failure(code).into(),
                };
                let reads_input = reads_input && is_client_go;
                let script =
                    websocket::Script { is_client_go, reads_input, stdout, stderr, status };
                let _ = websocket::play(connection, script).await;
            }
        }
    }
}

fn no_common_protocol(offered: &[&str]) -> Status {
    let why =
        format!("unable to negotiate protocol: client supports {offered:?}, server accepts {V4}");
    Status::new(403, "Forbidden", why)
}

fn exit_status(code: u8) -> Bytes {
    encode(&match code {
        0 => json!({"metadata": {}, "status": "Success"}),
        _ => json!({
            "metadata": {}, "status": "Failure", "message": failure(code), "reason": "NonZeroExitCode",
            "details": {"causes": [{"reason": "ExitCode", "message": code.to_string()}]},
        }),
    })
}

fn failure(code: u8) -> String {
    format!("command terminated with non-zero exit code: exit status {code}")
}
