//! Compressed responses.

use std::io::Read;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::{Request, Response, header};

use crate::net::SendError;

/// The response with a plain body, if the request accepted gzip and the server used it.
pub(crate) fn decompress(
    request: &Request<Bytes>,
    response: Response<Bytes>,
    bytes_max: usize,
) -> Result<Response<Bytes>, SendError> {
    let is_gzip = |value: &http::HeaderValue| value.as_bytes().eq_ignore_ascii_case(b"gzip");
    let was_accepted = request.headers().get(header::ACCEPT_ENCODING).is_some_and(is_gzip);
    let is_compressed = response.headers().get(header::CONTENT_ENCODING).is_some_and(is_gzip);
    if !was_accepted || !is_compressed {
        return Ok(response);
    }
    let (mut head, compressed) = response.into_parts();
    let mut body = Vec::new();
    MultiGzDecoder::new(&*compressed)
        .take(bytes_max as u64 + 1)
        .read_to_end(&mut body)
        .map_err(|cause| SendError::Malformed(format!("its gzip body is damaged: {cause}")))?;
    if body.len() > bytes_max {
        return Err(SendError::TooLarge(bytes_max));
    }
    head.headers.remove(header::CONTENT_ENCODING);
    head.headers.remove(header::CONTENT_LENGTH);
    Ok(Response::from_parts(head, body.into()))
}
