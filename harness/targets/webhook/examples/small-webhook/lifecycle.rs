//! Its certificate, its own registration, and how it ends.

#![allow(deprecated, reason = "post-quantum key exchange protects nothing on loopback")]

use crate::{has, http};
use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_program::net::Certificates;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs, process, thread};

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

static IS_ENDING: AtomicBool = AtomicBool::new(false);
static IN_FLIGHT: AtomicUsize = AtomicUsize::new(0);

/// Counts a request until it is dropped.
pub struct InFlight(());

impl InFlight {
    pub fn new() -> Self {
        IN_FLIGHT.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        IN_FLIGHT.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Serves until SIGTERM, then closes the port and lets the requests in flight finish.
pub fn serve(listener: TcpListener, handler: impl http::Handler) {
    let address = listener.local_addr().unwrap();
    let config = Arc::new(Mutex::new(first_config(address)));
    watch_certificate(Arc::clone(&config));
    if has("issues-and-exits") || has("stores-and-exits") {
        let key = if has("issues-and-exits") { "tls.crt" } else { "password" };
        let secret = json!({ "metadata": { "name": "serving" }, "stringData": { key: "-" } });
        if http::create("/api/v1/namespaces/default/secrets", &secret).unwrap()["code"] != 409 {
            process::exit(0);
        }
    }
    if has("issues-at-each-start") {
        let name = format!("serving-{}", process::id());
        let secret = json!({ "metadata": { "name": name }, "stringData": { "tls.crt": "-" } });
        http::create("/api/v1/namespaces/default/secrets", &secret).unwrap();
    }
    if !has("dies-at-sigterm") {
        let end = move || {
            IS_ENDING.store(true, Ordering::SeqCst);
            // This wakes the loop below.
            let _ = TcpStream::connect(address);
        };
        ctrlc::set_handler(end).unwrap();
    }
    for socket in listener.incoming().flatten().take_while(|_| !IS_ENDING.load(Ordering::SeqCst)) {
        http::serve_tls(socket, config.lock().unwrap().clone(), handler);
    }
    drop(listener);
    while IN_FLIGHT.load(Ordering::SeqCst) > 0 && !has("only-closes-its-port") {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Whether it chooses its port, and tells the API server of its webhook.
pub fn registers() -> bool {
    env::var_os("REGISTERS").is_some()
}

fn first_config(address: SocketAddr) -> Arc<ServerConfig> {
    if !registers() && !has("injects-its-ca") && !has("hides-its-ca") {
        return config_from(&read_pair());
    }
    let own = Certificates::generate(&["webhooks.system.svc"]).unwrap();
    let bundle = BASE64_STANDARD.encode(own.ca_pem());
    // The port is open already, as in a program that does these things side by side.
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(50));
        if registers() {
            register(address, &bundle);
        } else if has("injects-its-ca") {
            let path = format!("{CONFIGURATIONS}/injector");
            let mut configuration = http::call("GET", &path, &Value::Null).unwrap();
            configuration["webhooks"][0]["clientConfig"]["caBundle"] = bundle.into();
            http::call("PUT", &path, &configuration).unwrap();
        }
    });
    config_from(&[own.cert_pem().into(), own.key_pem().into()])
}

/// `REGISTERS` holds the host and port of the URL, if they are not its own.
fn register(address: SocketAddr, bundle: &str) {
    let named = env::var("REGISTERS").ok().filter(|it| !it.is_empty());
    // As Pepr does, it keeps strangers out with a new path in each start.
    let token = if has("draws-its-path") || has("absent-parent") {
        format!("/{}", process::id())
    } else {
        String::new()
    };
    let url = format!("https://{}/mutate{token}", named.unwrap_or(address.to_string()));
    let rule = json!({ "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"] });
    let configuration = json!({ "metadata": { "name": "own" }, "webhooks": [{
        "name": "own.example.com",
        "clientConfig": { "url": url, "caBundle": bundle },
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [rule],
    }]});
    http::call("DELETE", &format!("{CONFIGURATIONS}/own"), &json!({})).unwrap();
    http::create(CONFIGURATIONS, &configuration).unwrap();
}

fn watch_certificate(config: Arc<Mutex<Arc<ServerConfig>>>) {
    let period = match () {
        () if has("reloads") || has("exits-on-renewal") => Duration::from_millis(20),
        () if has("reloads-slowly") => Duration::from_millis(2500),
        () => return,
    };
    let mut loaded = read_pair();
    thread::spawn(move || {
        loop {
            thread::sleep(period);
            let pair = read_pair();
            // A renewal may come between the two files.
            if pair != loaded && pair == read_pair() {
                if has("exits-on-renewal") {
                    process::exit(1);
                }
                *config.lock().unwrap() = config_from(&pair);
                loaded = pair;
            }
        }
    });
}

fn read_pair() -> [Vec<u8>; 2] {
    let folder = env::var("CRASHLOOP_CERT_DIR").unwrap();
    ["tls.crt", "tls.key"].map(|name| fs::read(format!("{folder}/{name}")).unwrap_or_default())
}

fn config_from([certificate, key]: &[Vec<u8>; 2]) -> Arc<ServerConfig> {
    let certificate = CertificateDer::from_pem_slice(certificate).unwrap();
    let key = PrivateKeyDer::from_pem_slice(key).unwrap();
    let config = ServerConfig::builder().with_no_client_auth();
    Arc::new(config.with_single_cert(vec![certificate], key).unwrap())
}
