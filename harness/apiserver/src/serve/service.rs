//! Any [`Api`] as a tower service.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use crashloop_manifest::learn_secrets;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};
use http::{Request, Response};
use http_body::{Body, Frame};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use tower::{BoxError, Service};

use super::pods::{Following, Session, upgrade_in_process};
use crate::status::json_response;
use crate::{Answer, Api, Call, written_secret};

/// Far above what the server accepts, so that it is the server that refuses.
const REQUEST_BYTES_MAX: usize = 64 << 20;

/// Serves an [`Api`] in process: `kube::Client::new(ApiService::new(cluster), "default")`.
#[derive(Clone)]
pub struct ApiService(Arc<dyn Api>);

impl ApiService {
    /// Serves `api`.
    pub fn new(api: impl Api) -> Self {
        Self(Arc::new(api))
    }

    /// Reads the whole request, and sends it on.
    pub(super) fn answer<B>(&self, request: Request<B>) -> BoxFuture<'static, io::Result<Answer>>
    where
        B: Body<Data = Bytes> + Send + 'static,
        B::Error: Into<BoxError>,
    {
        let api = self.0.clone();
        let (head, body) = request.into_parts();
        let body = Limited::new(body, REQUEST_BYTES_MAX).boxed_unsync();
        async move {
            let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
            let call = Call::parse(Request::from_parts(head, body));
            if let Some(secret) = written_secret(&call) {
                learn_secrets(&secret);
            }
            let asks_for_token = call.resource == "serviceaccounts" && call.subresource == "token";
            let answer = api.send(call).await;
            if let (true, Answer::Done(response)) = (asks_for_token, &answer) {
                mask_token(response.body());
            }
            Ok(answer)
        }
        .boxed()
    }
}

impl<B> Service<Request<B>> for ApiService
where
    B: Body<Data = Bytes> + Send + 'static,
    B::Error: Into<BoxError>,
{
    type Response = Response<UnsyncBoxBody<Bytes, Infallible>>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let answer = self.answer(request);
        async move {
            let mut response = to_response(answer.await?)?;
            if let Some(session) = response.extensions_mut().remove::<Session>() {
                let upgrade = upgrade_in_process(session).await?;
                response.extensions_mut().insert(upgrade);
            }
            Ok(response)
        }
        .boxed()
    }
}

/// A client may print the token that it is given.
fn mask_token(reply: &[u8]) {
    let reply: serde_json::Value = serde_json::from_slice(reply).unwrap_or_default();
    if let Some(token) = reply["status"]["token"].as_str() {
        crashloop_core::secrets::add(token.as_bytes());
    }
}

pub(super) fn to_response(
    answer: Answer,
) -> io::Result<Response<UnsyncBoxBody<Bytes, Infallible>>> {
    match answer {
        Answer::Done(mut response) => Ok(match response.extensions_mut().remove() {
            None => response.map(|body| Full::new(body).boxed_unsync()),
            Some(Following(end)) => response.map(|body| {
                let silence = stream::pending().take_until(end);
                StreamBody::new(stream::iter([Ok(Frame::data(body))]).chain(silence)).boxed_unsync()
            }),
        }),
        Answer::Watch(events) => {
            let frames = events.map(|event| Ok(Frame::data(event.to_line())));
            Ok(json_response(200, Bytes::new()).map(|_| StreamBody::new(frames).boxed_unsync()))
        }
        Answer::Lost => Err(io::ErrorKind::ConnectionReset.into()),
    }
}
