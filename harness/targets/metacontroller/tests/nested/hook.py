"""A hook that crashes behind three conditions, unless it is given --fixed."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


# Each condition has a function of its own, since the strings of one function are also tried together.
def cache(notes: Json, settings: Json) -> None:
    if notes.get("example.com/edge-cache") == "regional":
        settings["cache"] = "on"
        schedule(notes, settings)


def schedule(notes: Json, settings: Json) -> None:
    if notes.get("example.com/purge-policy") == "staggered":
        print("purges are spread over the regions", flush=True)
        purge(notes, settings)


def purge(notes: Json, settings: Json) -> None:
    if notes.get("example.com/purge-scope") == "wildcard":
        settings["purge"] = "all" if "--fixed" in sys.argv else settings["prefix"]


def sync(site: Json) -> Json:
    settings = {"theme": "plain"}
    cache(site["metadata"].get("annotations", {}), settings)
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
