//! The hooks of `website/manifests.yaml` with one flaw to order, or none: `small-hook [FLAW]`.
//!
//! - `assumes-replicas` panics on a Website without `spec.replicas`.
//! - `misspells-strategy` asks for an invalid Deployment when `spec.replicas` is 0.

use serde_json::{Value, json};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

fn main() -> io::Result<()> {
    let flaw = std::env::args().nth(1).unwrap_or_default();
    let port = std::env::var("CRASHLOOP_PORT").unwrap_or_else(|_| "8080".to_owned());
    for stream in TcpListener::bind(format!("127.0.0.1:{port}"))?.incoming() {
        let stream = stream?;
        let flaw = flaw.clone();
        // A panic ends only its own connection, as in most servers.
        std::thread::spawn(move || serve(&stream, &flaw));
    }
    Ok(())
}

fn serve(mut stream: &TcpStream, flaw: &str) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    while let Some((path, request)) = read_request(&mut reader)? {
        let response = match path.as_str() {
            "/sync" => sync(&request, flaw),
            "/finalize" => finalize(&request),
            _ => customize(&request),
        };
        let body = response.to_string();
        let message = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(message.as_bytes())?;
    }
    Ok(())
}

/// The path and the body of the next request, or `None` once the client has hung up.
fn read_request(reader: &mut impl BufRead) -> io::Result<Option<(String, Value)>> {
    let mut lines = reader.by_ref().lines();
    let Some(first) = lines.next().transpose()? else { return Ok(None) };
    let mut length = 0;
    while let Some(header) = lines.next().transpose()?
        && !header.is_empty()
    {
        if let Some(value) = header.to_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse().map_err(io::Error::other)?;
        }
    }
    let mut body = Vec::new();
    reader.take(length).read_to_end(&mut body)?;
    let path = first.split(' ').nth(1).unwrap_or_default().to_owned();
    Ok(Some((path, serde_json::from_slice(&body)?)))
}

fn sync(request: &Value, flaw: &str) -> Value {
    let site = &request["parent"];
    if site["spec"].is_null() {
        return json!({ "status": {}, "children": [] });
    }
    let replicas = match flaw {
        "assumes-replicas" => site["spec"]["replicas"].as_i64().expect("spec.replicas is set"),
        _ => site["spec"]["replicas"].as_i64().unwrap_or(1),
    };
    let is_misspelt = flaw == "misspells-strategy" && replicas == 0;
    let name = &site["metadata"]["name"];
    let deployment = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "name": name },
        "spec": {
            "replicas": replicas,
            "strategy": { "type": if is_misspelt { "recreate" } else { "Recreate" } },
            "selector": { "matchLabels": { "site": name } },
            "template": {
                "metadata": { "labels": { "site": name } },
                "spec": { "containers": [{ "name": "web", "image": site["spec"]["image"] }] },
            },
        },
    });
    let ready = deployments(request).filter_map(|it| it["status"]["readyReplicas"].as_i64());
    json!({ "status": { "ready": ready.sum::<i64>() }, "children": [deployment] })
}

fn finalize(request: &Value) -> Value {
    json!({ "status": {}, "children": [], "finalized": deployments(request).next().is_none() })
}

fn customize(request: &Value) -> Value {
    let name = request["parent"]["spec"]["settings"].as_str();
    let rule = |name| json!({ "apiVersion": "v1", "resource": "configmaps", "names": [name] });
    json!({ "relatedResources": Vec::from_iter(name.map(rule)) })
}

fn deployments(request: &Value) -> impl Iterator<Item = &Value> {
    request["children"]["Deployment.apps/v1"].as_object().into_iter().flat_map(|it| it.values())
}
