//! The client against the server, and against peers that misbehave.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::pin::Pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use crashloop_program::net::{Abort, Certificates, Client, Protocol, SendError, Server};
use http::{Request, Response, Version};

const LONG: Duration = Duration::from_secs(30);

fn echo(tls: Option<&Certificates>) -> Server {
    Server::handle(tls, |request| match request.uri().path() {
        "/abort" => Err(Abort),
        "/moved" => {
            Ok(Response::builder().status(302).header("location", "/").body("".into()).unwrap())
        }
        _ => Ok(Response::new(request.into_body())),
    })
    .unwrap()
}

fn post(body: &'static str) -> Request<Bytes> {
    Request::post("/").body(body.into()).unwrap()
}

#[test]
fn each_protocol_is_spoken_as_asked() {
    let tls = Certificates::generate(&["hook.default.svc"]).unwrap();
    let (plain, secure) = (echo(None), echo(Some(&tls)));
    for (protocol, without_tls, with_tls) in [
        (Protocol::Negotiated, Version::HTTP_11, Version::HTTP_2),
        (Protocol::Http1, Version::HTTP_11, Version::HTTP_11),
        (Protocol::Http2, Version::HTTP_2, Version::HTTP_2),
    ] {
        let reply = Client::new(plain.port()).protocol(protocol).send(post("a")).unwrap();
        assert_eq!((reply.version(), &reply.body()[..]), (without_tls, &b"a"[..]));
        let mut client = Client::new(secure.port()).tls(&tls).protocol(protocol);
        assert_eq!(client.send(post("a")).unwrap().version(), with_tls);
    }
}

#[test]
fn a_client_needs_one_hello_and_may_know_only_p384() {
    use rustls::crypto::ring::kx_group::{SECP256R1, SECP384R1, X25519};
    use rustls::pki_types::{CertificateDer, pem::PemObject};

    let tls = Certificates::generate(&[]).unwrap();
    let server = echo(Some(&tls));
    for kx_groups in [vec![X25519, SECP256R1, SECP384R1], vec![SECP384R1]] {
        let first = kx_groups[0].name();
        let mut provider =
            rustls::crypto::CryptoProvider::clone(tls.client_config().crypto_provider());
        provider.kx_groups = kx_groups;
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(tls.ca_pem().as_bytes()).unwrap()).unwrap();
        let config = rustls::ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let name = "localhost".try_into().unwrap();
        let mut client = rustls::ClientConnection::new(Arc::new(config), name).unwrap();
        let mut socket = std::net::TcpStream::connect(("127.0.0.1", server.port())).unwrap();
        client.complete_io(&mut socket).unwrap();
        assert_eq!(client.handshake_kind(), Some(rustls::HandshakeKind::Full));
        assert_eq!(client.negotiated_key_exchange_group().unwrap().name(), first);
    }
}

#[test]
fn an_abort_resets_http2_and_closes_http1_and_the_client_recovers() {
    let tls = Certificates::generate(&[]).unwrap();
    let server = echo(Some(&tls));
    let reset = SendError::Reset { reason: "INTERNAL_ERROR".into() };
    for (protocol, expected) in [(Protocol::Http2, reset), (Protocol::Http1, SendError::Closed)] {
        let mut client = Client::new(server.port()).tls(&tls).protocol(protocol);
        for _ in 0..20 {
            assert_eq!(client.get("/abort").unwrap_err(), expected);
            assert_eq!(client.send(post("again")).unwrap().body(), "again");
        }
    }
}

#[test]
fn a_dropped_server_refuses_even_a_client_that_was_connected() {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let server = echo(None);
        let mut client = Client::new(server.port()).protocol(protocol);
        client.get("/").unwrap();
        drop(server);
        assert_eq!(client.get("/").unwrap_err(), SendError::Refused);
    }
}

#[test]
fn another_authority_is_not_trusted() {
    let server = echo(Some(&Certificates::generate(&[]).unwrap()));
    let mut client = Client::new(server.port()).tls(&Certificates::generate(&[]).unwrap());
    assert!(matches!(client.get("/"), Err(SendError::Tls(_))));
}

#[test]
fn redirects_are_returned_and_large_replies_refused() {
    let server = echo(None);
    let mut client = Client::new(server.port()).reply_bytes_max(4);
    assert_eq!(client.get("/moved").unwrap().status(), 302);
    assert_eq!(client.send(post("12345")).unwrap_err(), SendError::TooLarge(4));
    assert_eq!(client.send(post("1234")).unwrap().body(), "1234");
}

#[test]
fn silence_is_a_time_out() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let wait = Duration::from_millis(30);
    let mut client = Client::new(listener.local_addr().unwrap().port()).timeout(wait);
    assert_eq!(client.get("/").unwrap_err(), SendError::TimedOut(wait));
}

#[test]
fn one_connection_is_kept_and_garbage_on_it_is_malformed() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = Client::new(listener.local_addr().unwrap().port());
    let (finished, wait) = mpsc::channel::<()>();
    let peer = std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        for reply in ["HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n", "not http\r\n\r\n"] {
            assert!(socket.read(&mut [0; 1024]).unwrap() > 0);
            socket.write_all(reply.as_bytes()).unwrap();
        }
        let _ = wait.recv();
    });
    assert_eq!(client.get("/").unwrap().status(), 200);
    assert!(matches!(client.get("/"), Err(SendError::Malformed(_))));
    drop(finished);
    peer.join().unwrap();
}

struct Piped(tokio::sync::mpsc::UnboundedReceiver<&'static str>);

impl http_body::Body for Piped {
    type Data = Bytes;
    type Error = Abort;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<http_body::Frame<Bytes>, Abort>>> {
        self.0.poll_recv(context).map(|text| Some(Ok(http_body::Frame::data(text?.into()))))
    }
}

#[test]
fn a_stream_is_read_line_by_line_and_survives_a_time_out() {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let (pipe, body) = tokio::sync::mpsc::unbounded_channel();
        let body = Arc::new(Mutex::new(Some(body)));
        let service = tower::service_fn(move |_| {
            let body = Piped(body.lock().unwrap().take().unwrap());
            async { Ok::<_, Abort>(Response::new(body)) }
        });
        let server = Server::serve(None, service).unwrap();
        let client = Client::new(server.port()).protocol(protocol);
        let mut lines = client.stream(post("")).unwrap().into_body();
        pipe.send("one\ntw").unwrap();
        assert_eq!(lines.next_line(LONG).unwrap().unwrap(), "one");
        assert!(matches!(lines.next_line(Duration::from_millis(10)), Err(SendError::TimedOut(_))));
        pipe.send("o\nthree").unwrap();
        drop(pipe);
        assert_eq!(lines.next_line(LONG).unwrap().unwrap(), "two");
        assert_eq!(lines.next_line(LONG).unwrap().unwrap(), "three");
        assert_eq!(lines.next_line(LONG).unwrap(), None);
    }
}

#[test]
fn a_redirect_is_followed_only_if_asked_and_only_on_the_same_server() {
    let server = Server::handle(None, |request| {
        let Some(location) = request.uri().query() else {
            return Ok(Response::new(request.into_body()));
        };
        let location = if location == "again" { "/?again" } else { location };
        Ok(Response::builder().status(307).header("location", location).body("".into()).unwrap())
    });
    let (server, other) = (server.unwrap(), echo(None));
    let to = |location: &str| Request::post(format!("/?{location}")).body("kept".into()).unwrap();
    assert_eq!(Client::new(server.port()).send(to("/next")).unwrap().status(), 307);
    let mut client = Client::new(server.port()).follow_redirects();
    assert_eq!(client.send(to("/next")).unwrap().body(), "kept");
    assert_eq!(client.send(to(&server.url())).unwrap().body(), "kept");
    assert_eq!(client.send(to(&other.url())).unwrap().status(), 307);
    assert_eq!(client.send(to("again")).unwrap().status(), 307);
}
