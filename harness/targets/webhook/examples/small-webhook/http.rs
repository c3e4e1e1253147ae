//! Just enough HTTP/1.1, with a thread for each connection. A panic closes that connection.
//! Each request is appended to the file that `REQUEST_LOG` names, if it names one.

#![allow(deprecated, reason = "post-quantum key exchange protects nothing on loopback")]

use crate::lifecycle::InFlight;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};
use serde_json::{Value, json};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::{env, fs, thread};

pub trait Handler: Fn(&str, &Value) -> (u16, Value) + Copy + Send + 'static {}
impl<F: Fn(&str, &Value) -> (u16, Value) + Copy + Send + 'static> Handler for F {}

pub fn serve_plain(listener: &TcpListener, handler: impl Handler) {
    for socket in listener.incoming().flatten() {
        thread::spawn(move || converse(socket, handler));
    }
}

pub fn serve_tls(socket: TcpStream, config: Arc<ServerConfig>, handler: impl Handler) {
    socket.set_nodelay(true).unwrap();
    let stream = StreamOwned::new(ServerConnection::new(config).unwrap(), socket);
    thread::spawn(move || {
        if converse(stream, handler).is_err() && crate::has("logs-closed-connections") {
            crate::log_exception("BrokenPipeError: [Errno 32] Broken pipe");
        }
    });
}

fn converse(stream: impl Read + Write, handler: impl Handler) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        stream.fill_buf()?;
        let _in_flight = InFlight::new();
        let (head, body) = read_message(&mut stream)?;
        if let Ok(log) = env::var("REQUEST_LOG") {
            let line = format!("{}\n", json!({ "head": head, "body": body }));
            fs::File::options().create(true).append(true).open(log)?.write_all(line.as_bytes())?;
        }
        let path = head[0].split([' ', '?']).nth(1).unwrap_or_default();
        let (status, reply) = handler(path, &body);
        let location = if status == 307 { "\r\nLocation: /moved" } else { "" };
        write_message(stream.get_mut(), &format!("HTTP/1.1 {status} OK{location}"), &reply)?;
    }
}

fn read_message(stream: &mut impl BufRead) -> io::Result<(Vec<String>, Value)> {
    let head = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: Vec<String> = head.collect();
    let length = |line: &String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
    let mut body = vec![0; head.iter().find_map(length).unwrap_or(0)];
    stream.read_exact(&mut body)?;
    if head.is_empty() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((head, serde_json::from_slice(&body).unwrap_or_default()))
}

fn write_message(stream: &mut impl Write, first: &str, body: &Value) -> io::Result<()> {
    let body = body.to_string();
    let headers = format!(
        "Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {}",
        body.len()
    );
    stream.write_all(format!("{first}\r\n{headers}\r\n\r\n{body}").as_bytes())?;
    stream.flush()
}

pub fn get(url: &str) -> io::Result<Value> {
    let mut socket = TcpStream::connect(url.trim_start_matches("http://"))?;
    write_message(&mut socket, "GET / HTTP/1.1", &Value::Null)?;
    Ok(read_message(&mut BufReader::new(socket))?.1)
}

/// Creates `object` on the API server that the kubeconfig names, and returns the response.
pub fn create(path: &str, object: &Value) -> io::Result<Value> {
    call("POST", path, object)
}

pub fn call(method: &str, path: &str, object: &Value) -> io::Result<Value> {
    let kubeconfig: Value = serde_json::from_slice(&fs::read(env::var("KUBECONFIG").unwrap())?)?;
    let text = |key: &str| kubeconfig["clusters"][0]["cluster"][key].as_str().unwrap();
    let authority = BASE64_STANDARD.decode(text("certificate-authority-data")).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(&authority).unwrap()).unwrap();
    let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let connection = ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
    let socket = TcpStream::connect(text("server").trim_start_matches("https://"))?;
    socket.set_nodelay(true)?;
    let mut stream = StreamOwned::new(connection, socket);
    write_message(&mut stream, &format!("{method} {path} HTTP/1.1"), object)?;
    Ok(read_message(&mut BufReader::new(stream))?.1)
}
