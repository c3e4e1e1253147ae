//! Watches over WebSocket, as fabric8 makes them.

#![allow(deprecated, reason = "post-quantum key exchange protects nothing on loopback")]

use std::net::TcpStream;

use crashloop_apiserver::{Cluster, Loopback};
use crashloop_program::ApiAccess;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{
    self, ClientRequestBuilder, HandshakeError, Message, WebSocket,
};

use crate::support::{PATIENCE, Server, control_plane, model, unique_name};

type Socket = WebSocket<StreamOwned<ClientConnection, TcpStream>>;

/// The socket, or the status that came in place of 101.
fn connect(access: &ApiAccess, path: &str, origin: Option<&str>) -> Result<Socket, u16> {
    let address = access.url.trim_start_matches("https://");
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_slice(access.ca_pem.as_ref().unwrap().as_bytes()).unwrap())
        .unwrap();
    let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let tls = ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap();
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut request = ClientRequestBuilder::new(format!("wss://{address}{path}").parse().unwrap())
        .with_header("authorization", format!("Bearer {}", access.token));
    if let Some(origin) = origin {
        request = request.with_header("origin", origin);
    }
    match tungstenite::client(request, StreamOwned::new(tls, socket)) {
        Ok((socket, _)) => Ok(socket),
        Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
            Err(response.status().as_u16())
        }
        Err(error) => panic!("{error}"),
    }
}

fn claim(access: &ApiAccess, mut server: Server) {
    let namespace = unique_name();
    server.create_namespace(&namespace);
    let widgets = format!("/apis/test.example/v1/namespaces/{namespace}/widgets");
    let origin = Some("https://127.0.0.1");
    let mut socket = connect(access, &format!("{widgets}?watch=true"), origin).unwrap();
    for name in ["a", "b"] {
        let widget =
            json!({"apiVersion": "test.example/v1", "kind": "Widget", "metadata": {"name": name}});
        let created = server.call("POST", &widgets, &widget).ok();
        let Message::Text(frame) = socket.read().unwrap() else { panic!("no text frame") };
        assert!(frame.ends_with('\n'));
        let event: Value = serde_json::from_str(&frame).unwrap();
        assert_eq!(event, json!({"type": "ADDED", "object": created}));
    }
    socket.send(Message::Ping("there?".into())).unwrap();
    assert_eq!(socket.read().unwrap(), Message::Pong("there?".into()));

    let brief = format!("{widgets}?watch=true&labelSelector=none&timeoutSeconds=1");
    let end = connect(access, &brief, origin).unwrap().read().unwrap();
    assert!(
        matches!(&end, Message::Close(Some(frame)) if frame.code == CloseCode::Normal),
        "{end:?}"
    );
    assert_eq!(connect(access, &brief, None).err(), Some(403));
    assert_eq!(connect(access, &widgets, origin).err(), Some(200));
    assert_eq!(
        connect(access, "/apis/absent.example/v1/things?watch=true", origin).err(),
        Some(404)
    );
}

#[test]
fn the_model_sends_one_text_frame_for_each_event() {
    let loopback = Loopback::serve(Cluster::new(model())).unwrap();
    claim(&loopback.access(), Server::Remote(loopback.client().into()));
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_real_server_sends_one_text_frame_for_each_event_directly_and_through_the_proxy() {
    claim(&control_plane().access(), Server::real());
    let proxy = Loopback::serve(control_plane().api()).unwrap();
    claim(&proxy.access(), Server::real());
}
