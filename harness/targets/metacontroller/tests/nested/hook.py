"""A hook that crashes behind three conditions, unless it is given --fixed."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


def sync(site: Json) -> Json:
    spec, settings = site.get("spec", {}), {"theme": "plain"}
    if site["metadata"].get("annotations", {}).get("example.com/edge-cache") == "regional":
        settings["cache"] = "on"
        if spec.get("purge") == "staggered":
            print("purges are spread over the regions", flush=True)
            if spec.get("scope") == "wildcard":
                settings["purged"] = "all" if "--fixed" in sys.argv else settings["prefix"]
    name = {"name": site["metadata"]["name"]}
    child = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": name, "data": settings}
    return {"status": {}, "children": [child]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(sync(request["parent"])).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    address = ("127.0.0.1", int(os.environ["CRASHLOOP_PORT"]))
    ThreadingHTTPServer(address, Handler).serve_forever()
