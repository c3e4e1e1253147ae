"""Gives each ConfigMap or Pod whose name starts with "sample" a Secret that it owns.

With the argument "expects-defaults" it crashes unless the cluster is whole and unused, and
with "expects-no-leftovers" if a ServiceAccount has outlived its namespace. With
"serves-webhook" it watches Pods, and gives an image to each container that has none.
"""

import base64
import json
import os
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

with open(os.environ["KUBECONFIG"]) as file:
    CLUSTER = json.load(file)["clusters"][0]["cluster"]
TLS = ssl.create_default_context(
    cadata=base64.b64decode(CLUSTER["certificate-authority-data"]).decode()
)


def send(method, path, body=None):
    data = body and json.dumps(body).encode()
    headers = {"Content-Type": "application/apply-patch+yaml"}
    request = Request(CLUSTER["server"] + path, data, headers, method=method)
    return urlopen(request, context=TLS)


def get(path):
    return json.load(send("GET", path))


def apply(path, kind, metadata):
    body = {"apiVersion": "v1", "kind": kind, "metadata": metadata}
    send("PATCH", f"{path}/{metadata['name']}?fieldManager=copier", body).read()


def expect_defaults():
    assert get("/api/v1/namespaces/default/services/kubernetes")
    assert get("/api/v1/namespaces/shop/serviceaccounts/default")
    assert "CERTIFICATE" in str(get("/api/v1/namespaces/shop/configmaps/kube-root-ca.crt"))
    assert get("/apis/rbac.authorization.k8s.io/v1/clusterroles/edit")
    nodes = get("/api/v1/nodes")["items"]
    assert [it["metadata"]["name"] for it in nodes] == ["node-1", "node-2", "node-3"]
    node = nodes[0]
    samples = get("/api/v1/namespaces/shop/configmaps?fieldSelector=metadata.name=sample")
    # Only a restart within one run finds both a sample and its own mark.
    assert samples["items"] or "seen" not in node["metadata"]["labels"]
    apply("/api/v1/nodes", "Node", {"name": node["metadata"]["name"], "labels": {"seen": "a"}})


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == "/image?timeout=7s", self.path
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        patch = [
            {"op": "add", "path": f"/spec/containers/{index}/image", "value": "one"}
            for index, container in enumerate(request["object"]["spec"]["containers"] or [])
            if "image" not in container
        ]
        review["response"] = {
            "uid": request["uid"],
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


def serve_webhook():
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["CRASHLOOP_PORT"])), Webhook)
    tls, folder = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), os.environ["CRASHLOOP_CERT_DIR"]
    tls.load_cert_chain(f"{folder}/tls.crt", f"{folder}/tls.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def follow(plural):
    for line in send("GET", f"/api/v1/{plural}?watch=true"):
        event = json.loads(line)
        metadata = event["object"]["metadata"]
        if event["type"] != "DELETED" and metadata.get("name", "").startswith("sample"):
            owner = {key: metadata[key] for key in ["name", "uid"]}
            owner.update(apiVersion="v1", kind=event["object"]["kind"])
            secrets = f"/api/v1/namespaces/{metadata['namespace']}/secrets"
            apply(secrets, "Secret", {"name": metadata["name"], "ownerReferences": [owner]})


if "expects-defaults" in sys.argv:
    expect_defaults()
if "expects-no-leftovers" in sys.argv:
    accounts = get("/api/v1/serviceaccounts")["items"]
    namespaces = [item["metadata"]["name"] for item in get("/api/v1/namespaces")["items"]]
    assert all(account["metadata"]["namespace"] in namespaces for account in accounts)
if "serves-webhook" in sys.argv:
    serve_webhook()
while True:
    try:
        follow("pods" if "serves-webhook" in sys.argv else "configmaps")
    except OSError:
        time.sleep(0.1)
