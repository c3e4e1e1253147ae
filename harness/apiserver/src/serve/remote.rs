//! Clients of an API server on 127.0.0.1: a blocking one, and a proxy that is an [`Api`].

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use crashloop_program::ApiAccess;
use crashloop_program::net::{
    Certificates, Client, Incoming, Lines, Network, SendError, SharedClient,
};
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};
use http::{HeaderValue, Request, Response, header};
use http_body_util::BodyExt;
use serde_json::Value;

use crate::{Answer, Api, Call, Event, EventKind, Key, Object, Verb};
use crashloop_manifest::json::Json;

const REPLY_TIME_MAX: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub(super) struct Address {
    pub network: Network,
    pub port: u16,
    pub certificates: Certificates,
    pub token: String,
}

impl Address {
    pub fn access(&self) -> ApiAccess {
        let ca_pem = Some(self.certificates.ca_pem().into());
        ApiAccess {
            url: format!("https://127.0.0.1:{}", self.port),
            ca_pem,
            token: self.token.clone(),
        }
    }

    /// The request with our token, asking for a response that we can read: uncompressed JSON.
    fn request(&self, call: &Call) -> Request<Bytes> {
        let mut request = call.request().clone();
        let accept = call.header(header::ACCEPT).split(',');
        let readable = accept
            .filter(|offer| !offer.contains("vnd.kubernetes.protobuf") && !offer.contains("cbor"));
        let headers = request.headers_mut();
        for name in [
            header::ACCEPT,
            header::ACCEPT_ENCODING,
            header::AUTHORIZATION,
            header::HOST,
            // A watch over WebSocket is passed on as a plain one, and framed again by the `Loopback`.
            header::CONNECTION,
            header::UPGRADE,
        ] {
            headers.remove(name);
        }
        let accept = Vec::from_iter(readable).join(",");
        for (name, text) in
            [(header::ACCEPT, accept), (header::AUTHORIZATION, format!("Bearer {}", self.token))]
        {
            headers.extend(
                HeaderValue::try_from(text).ok().filter(|it| !it.is_empty()).map(|it| (name, it)),
            );
        }
        request
    }
}

/// A blocking client of a [`Loopback`](crate::Loopback) or a [`ControlPlane`](crate::ControlPlane).
#[derive(Debug)]
pub struct Remote {
    address: Address,
    client: Client,
}

impl Remote {
    pub(super) fn new(address: Address) -> Self {
        let client = Client::new(address.port)
            .network(&address.network)
            .tls(&address.certificates)
            .timeout(REPLY_TIME_MAX);
        Self { address, client }
    }

    /// Sends a request, and reads the whole response.
    pub fn send(&mut self, call: &Call) -> Result<Response<Bytes>, SendError> {
        self.client.send(self.address.request(call))
    }

    /// Starts a watch, on a connection of its own.
    pub fn watch(&self, call: &Call) -> Result<Response<Lines>, SendError> {
        self.client.stream(self.address.request(call))
    }
}

#[derive(Debug, Clone)]
pub(super) struct Proxy {
    address: Address,
    client: SharedClient,
}

impl Proxy {
    pub fn new(address: Address) -> Self {
        Self { client: SharedClient::new(address.port, &address.certificates), address }
    }
}

impl Api for Proxy {
    fn send(&self, call: Call) -> BoxFuture<'static, Answer> {
        let client = self.client.clone();
        let request = self.address.request(&call);
        async move {
            let Ok(response) = client.send(request).await else { return Answer::Lost };
            let (head, body) = response.into_parts();
            if call.verb == Verb::Watch && head.status.is_success() {
                let events =
                    Events { body, buffer: BytesMut::new(), resource: call.key().resource };
                let next = |mut events: Events| async { Some((events.next().await?, events)) };
                return Answer::Watch(stream::unfold(events, next).fuse().boxed());
            }
            match body.collect().await {
                Ok(body) => Answer::Done(Response::from_parts(head, body.to_bytes())),
                Err(_) => Answer::Lost,
            }
        }
        .boxed()
    }
}

struct Events {
    body: Incoming,
    buffer: BytesMut,
    resource: String,
}

impl Events {
    async fn next(&mut self) -> Option<Event> {
        #[derive(serde::Deserialize)]
        struct Line {
            r#type: EventKind,
            object: Value,
        }
        loop {
            if let Some(end) = self.buffer.iter().position(|byte| *byte == b'\n') {
                let Line { r#type: kind, object } =
                    serde_json::from_slice(&self.buffer.split_to(end + 1)).ok()?;
                let metadata = &object["metadata"];
                let key =
                    Key::new(&self.resource, metadata["namespace"].text(), metadata["name"].text());
                return Some(Event { kind, object: Object::new(key, object) });
            }
            let frame = self.body.frame().await?.ok()?;
            self.buffer.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        }
    }
}
