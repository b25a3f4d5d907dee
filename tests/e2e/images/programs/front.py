"""Usage: front.py FOLDER PORT REGISTRY_PORT

A token service at /token, and a registry's front that logs each request to FOLDER/requests. The
first part of a repository's name says how it is to misbehave with layers, as in `cut/testbed`.
"""

import base64
import http.client
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from ssl import PROTOCOL_TLS_SERVER, SSLContext
from threading import Thread

FOLDER, PORT, REGISTRY_PORT = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
LAYER_SIZE = 100_000


class Front(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=(), length=None):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", length or len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        with (FOLDER / "requests").open("a") as log:
            print(self.path, self.headers["Range"], file=log)
        if self.path.startswith("/token"):
            return self.give_token()
        _, _, fault, rest = self.path.split("/", 3)
        if fault == "elsewhere" and "/blobs/" in rest:
            return self.answer(307, headers=[("Location", f"http://127.0.0.2:{PORT}/v2/x/{rest}")])
        registry = http.client.HTTPConnection("127.0.0.1", REGISTRY_PORT)
        passed = {name: self.headers[name] for name in ("Accept", "Range") if self.headers[name]}
        registry.request("GET", f"/v2/{rest}", headers=passed)
        reply = registry.getresponse()
        body = reply.read()
        length = len(body)
        if length > LAYER_SIZE:
            if fault == "altered":
                body = body[:4] + b"\xff" + body[5:]  # gzip's time, which nothing else checks.
            elif fault == "cut":
                body = b"" if self.headers["Range"] else body[:LAYER_SIZE]
            elif fault == "flaky":
                body = body[: 3 * LAYER_SIZE]
        return self.answer(reply.status, body, length=length)

    def give_token(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"ann:right").decode():
            return self.answer(401, b'{"errors": [{"message": "wrong password"}]}')
        return self.answer(200, b'{"token": "%s"}' % (FOLDER / "token").read_bytes())


secure = ThreadingHTTPServer(("127.0.0.1", PORT + 1), Front)
context = SSLContext(PROTOCOL_TLS_SERVER)
context.load_cert_chain(FOLDER / "server.pem")
secure.socket = context.wrap_socket(secure.socket, server_side=True)
Thread(target=secure.serve_forever).start()
Thread(target=ThreadingHTTPServer(("127.0.0.2", PORT), Front).serve_forever).start()
plain = ThreadingHTTPServer(("127.0.0.1", PORT), Front)
print("serving", flush=True)
plain.serve_forever()
