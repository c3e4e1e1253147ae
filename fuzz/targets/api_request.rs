//! Requests to the API server's model: paths, selectors, the four patches, and protobuf.
//!
//! An input is a few requests, with `###` lines between them. Each is a line `METHOD MEDIA-TYPE URI`
//! and then its body. They meet a cluster that holds the objects of `api_request.yaml`.

#![no_main]

use crashloop_apiserver::{ApiServer, Call, Reply};
use crashloop_fuzz::{json, mutate_bytes, mutate_list, mutate_with, protobuf};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use serde_json::value::RawValue;
use std::sync::LazyLock;

const SEPARATOR: &[u8] = b"\n###\n";
/// Left as they are in an input, so that a selector reads plainly.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'#');

static CLUSTER: LazyLock<ApiServer> = LazyLock::new(|| {
    let mut server = ApiServer::new();
    let objects = crashloop_manifest::read_str("objects", include_str!("api_request.yaml"));
    for object in objects.expect("our file is valid") {
        server.create(&object.value).expect("our objects are valid");
    }
    server
});

mutate_with!(|input, choices| {
    let mut requests = split(input);
    mutate_list(&mut requests, choices, |(line, body), choices| {
        if body.is_empty() || choices.one_in(6) {
            let kept = line.iter().position(|byte| *byte == b'?').map_or(0, |mark| mark + 1);
            *line = [&line[..kept], &mutate_bytes(&line[kept..])].concat();
        } else {
            let changed = json::mutate(body, choices).or_else(|| protobuf::mutate(body, choices));
            *body = changed.unwrap_or_else(|| mutate_bytes(body));
        }
    });
    let requests = requests.into_iter().map(|(line, body)| [line, body].join(&b'\n'));
    Some(requests.collect::<Vec<_>>().join(SEPARATOR))
});

libfuzzer_sys::fuzz_target!(|input| {
    let mut server = CLUSTER.clone();
    for call in split(input).into_iter().filter_map(|(line, body)| call(&line, body)) {
        let before = server.revision();
        let may_have_written = match server.handle(&call) {
            Reply::Done(response) => {
                if response.headers().get("content-type").is_some_and(|it| it == "application/json")
                {
                    serde_json::from_slice::<&RawValue>(response.body()).expect("it is JSON");
                }
                response.status().is_success() && call.is_write() && !call.is_dry_run()
            }
            Reply::Watch(mut watch) => {
                while server.next_event(&mut watch).is_some() {}
                false
            }
        };
        assert!(may_have_written || server.revision() == before, "{call} changed the cluster");
    }
});

/// The first line and the body of each request.
fn split(mut input: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut requests = Vec::new();
    while !input.is_empty() {
        let end = input.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
        let mut parts = input[..end.unwrap_or(input.len())].splitn(2, |byte| *byte == b'\n');
        let mut part = || parts.next().unwrap_or_default().to_vec();
        requests.push((part(), part()));
        input = end.map_or(&[], |end| &input[end + SEPARATOR.len()..]);
    }
    requests
}

fn call(line: &[u8], body: Vec<u8>) -> Option<Call> {
    let mut words = line.splitn(3, |byte| *byte == b' ');
    let (method, media_type, uri) = (words.next()?, words.next()?, words.next()?);
    let request = http::Request::builder()
        .method(method)
        .uri(percent_encode(uri, ESCAPED).to_string())
        .header("content-type", media_type)
        .header("accept", media_type);
    request.body(body.into()).ok().map(Call::parse)
}
