"""The example's hooks under /v2. Their old paths redirect, with the given status and prefix."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from hook import HOOKS


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = b""
        if self.path in HOOKS:
            self.send_response(int(sys.argv[1]))
            self.send_header("Location", "".join(sys.argv[2:]) + self.path)
        else:
            self.send_response(200)
            body = json.dumps(HOOKS[self.path.removeprefix("/v2")](request)).encode()
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


HTTPServer(("127.0.0.1", int(os.environ["CRASHLOOP_PORT"])), Handler).serve_forever()
