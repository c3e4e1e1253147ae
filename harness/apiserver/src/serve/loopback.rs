//! Any [`Api`] on a port of 127.0.0.1.

use std::convert::Infallible;
use std::io;

use bytes::Bytes;
use crashloop_program::net::websocket::Upgrade;
use crashloop_program::net::{Certificates, Incoming, Server};
use crashloop_program::{ApiAccess, Environment};
use futures::StreamExt;
use http::{Request, Response, header};
use http_body_util::combinators::UnsyncBoxBody;
use hyper::upgrade::OnUpgrade;

use super::pods::Session;
use super::remote::Address;
use super::service::to_response;
use crate::rest::CLIENT_TOKEN;
use crate::status::response;
use crate::{Answer, Api, ApiService, Remote};

/// Serves an [`Api`] over HTTPS, in HTTP/2 and HTTP/1.1 and with watches over WebSocket, until it is
/// dropped. It checks no token.
#[derive(Debug)]
pub struct Loopback {
    address: Address,
    _server: Server,
}

impl Loopback {
    /// Starts serving on a free port, on a thread of its own.
    pub fn serve(api: impl Api) -> io::Result<Self> {
        Self::serve_in(&Environment::default(), api)
    }

    /// The same, where a program in `environment` can reach it.
    pub fn serve_in(
        Environment { network, clock }: &Environment,
        api: impl Api,
    ) -> io::Result<Self> {
        let certificates = Certificates::generate(&[]).map_err(io::Error::other)?;
        let api = ApiService::new(api);
        let service = tower::service_fn(move |request| respond(api.clone(), request));
        let server = Server::serve_in(network, clock, Some(&certificates), service)?;
        let address = Address {
            network: network.clone(),
            port: server.port(),
            certificates,
            token: CLIENT_TOKEN.into(),
        };
        Ok(Self { address, _server: server })
    }

    /// What a subject's kubeconfig should say.
    pub fn access(&self) -> ApiAccess {
        self.address.access()
    }

    /// A blocking client.
    pub fn client(&self) -> Remote {
        Remote::new(self.address.clone())
    }
}

async fn respond(
    api: ApiService,
    mut request: Request<Incoming>,
) -> io::Result<Response<UnsyncBoxBody<Bytes, Infallible>>> {
    let connection = request.extensions().get::<OnUpgrade>().cloned();
    let upgrade = Upgrade::of(&mut request);
    let has_origin = request.headers().contains_key(header::ORIGIN);
    match (api.answer(request).await?, upgrade) {
        // The real server refuses a handshake with no origin.
        (Answer::Watch(_), Some(_)) if !has_origin => {
            to_response(Answer::Done(response(403, "text/plain", Bytes::new())))
        }
        (Answer::Watch(events), Some(upgrade)) => {
            let frames = events.map(|event| String::from_utf8_lossy(&event.to_line()).into_owned());
            Ok(upgrade.accept(frames).map(|()| UnsyncBoxBody::default()))
        }
        (answer, _) => {
            let mut response = to_response(answer)?;
            let session = response.extensions_mut().remove::<Session>();
            if let Some((session, connection)) = session.zip(connection) {
                session.play_after(connection);
            }
            Ok(response)
        }
    }
}
