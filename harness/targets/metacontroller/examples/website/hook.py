"""A composite controller's hooks: each Website gets a Deployment and, if it has ports, a Service."""

import json
import os
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


def deployment(site: Json, settings: Json) -> Json:
    name, spec = site["metadata"]["name"], site["spec"]
    env = [{"name": key, "value": value} for key, value in sorted(settings.items())]
    container = {"name": "web", "image": spec["image"], "env": env}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": spec.get("replicas", 1),
            "selector": {"matchLabels": {"site": name}},
            "template": {
                "metadata": {"labels": {"site": name}},
                "spec": {"containers": [container]},
            },
        },
    }


def service(site: Json) -> Json:
    name, spec = site["metadata"]["name"], site["spec"]
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {
            "type": "LoadBalancer" if spec.get("public") else "ClusterIP",
            "selector": {"site": name},
            "ports": [{"name": f"tcp-{port}", "port": port} for port in spec["ports"]],
        },
    }


def status(request: Json) -> Json:
    deployments = request["children"]["Deployment.apps/v1"].values()
    return {"ready": sum(it.get("status", {}).get("readyReplicas", 0) for it in deployments)}


def sync(request: Json) -> Json:
    site, children = request["parent"], []
    if "spec" in site:
        maps = request["related"].get("ConfigMap.v1", {})
        settings = maps.get(site["spec"].get("settings"), {}).get("data", {})
        children.append(deployment(site, settings))
        if site["spec"].get("ports"):
            children.append(service(site))
    return {"status": status(request), "children": children}


def finalize(request: Json) -> Json:
    is_empty = not any(request["children"].values())
    return {"status": status(request), "children": [], "finalized": is_empty}


def customize(request: Json) -> Json:
    name = request["parent"].get("spec", {}).get("settings")
    rule = {"apiVersion": "v1", "resource": "configmaps", "names": [name]}
    return {"relatedResources": [rule] if name else []}


def serve(hooks: Mapping[str, Callable[[Json], Json | tuple[int, bytes]]]) -> None:
    """Serves each hook at its path. A hook returns its reply, or a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = hooks[self.path](request)
            code, body = reply if isinstance(reply, tuple) else (200, json.dumps(reply).encode())
            self.send_response(code)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    address = ("127.0.0.1", int(os.environ.get("CRASHLOOP_PORT", "8080")))
    ThreadingHTTPServer(address, Handler).serve_forever()


HOOKS = {"/sync": sync, "/finalize": finalize, "/customize": customize}

if __name__ == "__main__":
    serve(HOOKS)
