//! A mock of any protocol: patterns of requests, each with a fixed reply.

use super::error::UpstreamError;
use super::file::{self, Item};
use crate::failures::{Failure, FailureLog};
use crashloop_core::{lock, secrets, text};
use crashloop_manifest::Written;
use regex::bytes::{Regex, RegexBuilder};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const KEYS: [&str; 2] = ["request", "reply"];
/// A connection is closed once this much has arrived with no match.
const PENDING_BYTES_MAX: usize = 64 << 10;
const UNMATCHED_MAX: usize = 10;
const UNMATCHED_CHARS_MAX: usize = 100;

#[derive(Debug)]
pub(super) struct Exchanges {
    listed: Vec<Exchange>,
    /// From all connections, as a note shows it.
    unmatched: Mutex<BTreeSet<String>>,
}

#[derive(Debug)]
struct Exchange {
    request: Regex,
    reply: Vec<u8>,
}

impl Exchanges {
    pub fn parse(items: &[Item]) -> Result<Self, UpstreamError> {
        let listed = items.iter().zip(1..).map(|((place, item), number)| {
            Exchange::parse(item)
                .map_err(|cause| file::refusal(place.clone(), &format!("item {number}: {cause}")))
        });
        Ok(Self { listed: listed.collect::<Result<_, _>>()?, unmatched: Mutex::default() })
    }

    /// Serves one connection, until it ends.
    pub async fn answer(self: Arc<Self>, mut socket: TcpStream, failures: FailureLog) {
        let (mut pending, mut chunk) = (Vec::new(), [0; 4096]);
        'connection: while pending.len() < PENDING_BYTES_MAX
            && let Ok(length @ 1..) = socket.read(&mut chunk).await
        {
            pending.extend(&chunk[..length]);
            while let Some(reply) = self.take_request(&mut pending) {
                if socket.write_all(reply).await.is_err() {
                    pending.clear();
                    break 'connection;
                }
            }
            // The client may wait in vain, and is then right to log a time-out.
            if !pending.trim_ascii().is_empty() {
                failures.note(Failure::Stall);
            }
        }
        if pending.len() >= PENDING_BYTES_MAX {
            failures.note(Failure::Connection);
        }
        self.note_unmatched(&pending);
        let _ = socket.shutdown().await;
    }

    pub fn unmatched(&self) -> BTreeSet<String> {
        lock(&self.unmatched).clone()
    }

    /// Removes the earliest match and all before it, and returns its reply.
    fn take_request(&self, pending: &mut Vec<u8>) -> Option<&[u8]> {
        let matches = self.listed.iter().filter_map(|exchange| {
            let found = exchange.request.find_iter(pending).find(|it| !it.is_empty())?;
            Some((found.range(), &exchange.reply))
        });
        let (range, reply) = matches.min_by_key(|(range, _)| range.start)?;
        self.note_unmatched(&pending[..range.start]);
        pending.drain(..range.end);
        Some(reply)
    }

    fn note_unmatched(&self, bytes: &[u8]) {
        if bytes.trim_ascii().is_empty() {
            return;
        }
        // Masking comes first, since it cannot recognise a value that has been cut or escaped anew.
        let words = String::from_utf8_lossy(bytes);
        let words = secrets::mask(&words).replace('\r', "\\r").replace('\n', "\\n");
        let words = text::escape_controls(&text::abridge(&words, UNMATCHED_CHARS_MAX));
        let mut unmatched = lock(&self.unmatched);
        unmatched.insert(format!("`{words}`"));
        if unmatched.len() > UNMATCHED_MAX {
            unmatched.pop_last();
        }
    }
}

impl Exchange {
    fn parse(item: &Written) -> Result<Self, String> {
        if let Some((key, _)) = item.entries().iter().find(|it| !KEYS.contains(&it.0.as_str())) {
            return Err(format!("unknown field `{key}`; an item has a request and a reply"));
        }
        if let Some(key) = item.repeated_key() {
            return Err(format!("it has a second `{key}`; is a `-` missing?"));
        }
        let field = |key| item.get(key).filter(|it| !it.is_null());
        let Some(Written::Scalar { text: pattern, .. }) = field("request") else {
            return Err("it needs a request, which is a regular expression".to_owned());
        };
        let reply = match field("reply") {
            Some(Written::Scalar { text, .. }) => text.clone().into_bytes(),
            Some(Written::Binary(bytes)) => bytes.clone(),
            _ => return Err("it needs a reply, which is text or !!binary; '' sends nothing".into()),
        };
        let request = RegexBuilder::new(pattern).unicode(false).build().map_err(|error| {
            // The lines before the last only point into the pattern.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("its request is not a regular expression: {cause}")
        })?;
        if request.is_match(b"") {
            return Err("its request matches even when nothing has been sent".to_owned());
        }
        Ok(Self { request, reply })
    }
}
