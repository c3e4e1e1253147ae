//! Redirects, as Go's HTTP client follows them.

use bytes::Bytes;
use http::{Method, Request, Response, header};
use url::{Position, Url};

use crate::net::connection::Target;

/// The request that `response` asks for, if it redirects to another path of the same server.
pub(crate) fn next_request(
    target: &Target,
    request: &Request<Bytes>,
    response: &Response<Bytes>,
) -> Option<Request<Bytes>> {
    let keeps_body = match response.status().as_u16() {
        307 | 308 => true,
        301..=303 => false,
        _ => return None,
    };
    let scheme = if target.tls.is_some() { "https" } else { "http" };
    let path = request.uri().path_and_query()?;
    let from = Url::parse(&format!("{scheme}://127.0.0.1:{}{path}", target.port)).ok()?;
    let to = from.join(response.headers().get(header::LOCATION)?.to_str().ok()?).ok()?;
    if to.origin() != from.origin() {
        return None;
    }
    let mut next = request.clone();
    *next.uri_mut() = to[Position::BeforePath..Position::AfterQuery].parse().ok()?;
    next.headers_mut().insert(header::REFERER, from.as_str().parse().ok()?);
    if !keeps_body {
        *next.method_mut() = Method::GET;
        next.body_mut().clear();
    }
    Some(next)
}
