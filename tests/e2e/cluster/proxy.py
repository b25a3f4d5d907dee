"""Usage: proxy.py PORT SERVER_PORT

A reverse proxy on loopback that fails as real ones do. POST /proxy/MODE sets what it does:

  healthy  passes everything on
  flaky    gives each of FAULTS in turn, with enough room between for a retry to succeed
  down     answers everything with 404, as a proxy with no back end does
  slow     answers each registration of a job with 500, and passes it on only at the next `healthy`

GET /proxy gives the number of faults of each kind since the mode was set.
"""

import collections
import http.client
import itertools
import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAULTS = list(itertools.product(["after", "before"], ["cut", "404", "429", "500"]))
HOP_BY_HOP = {"connection", "expect", "transfer-encoding"}


def forward(method, path, headers, body):
    server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[2]))
    try:
        server.request(method, path, body, headers)
        reply = server.getresponse()
        return reply.status, reply.getheaders(), reply.read()
    finally:
        server.close()


class Plan:
    def __init__(self, mode):
        self.mode = mode
        self.counts = collections.Counter()
        self.held = []
        self._lock = threading.Lock()
        self._turns = collections.defaultdict(lambda: itertools.cycle(FAULTS))
        # By request: how many more are spared, and until when at least.
        self._spared = {}

    def fault_for(self, method, path, headers, body):
        kind = "read" if method in ("GET", "HEAD") else "write"
        kind = "conditional" if "If-Match" in headers else kind
        with self._lock:
            if self.mode == "down":
                fault = ("before", "404")
            elif self.mode == "slow" and (method, path) == ("POST", "/v1/jobs"):
                self.held = [(method, path, headers, body)]
                fault = ("before", "500")
            elif self.mode == "flaky" and not self._spares((method, path)):
                fault = next(self._turns[kind])
            else:
                return None, None
            self.counts[" ".join([kind, *fault])] += 1
            return fault

    def _spares(self, request):
        left, until = self._spared.get(request, (0, 0))
        spares = left > 0 or time.monotonic() < until
        self._spared[request] = (left - 1, until) if spares else (1, time.monotonic() + 2)
        return spares


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    plan = Plan("healthy")

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.startswith("/proxy"):
            return self.control()
        headers = {
            key: value for key, value in self.headers.items() if key.lower() not in HOP_BY_HOP
        }
        request = (self.command, self.path, headers, body)
        when, what = Handler.plan.fault_for(*request)
        reply = forward(*request) if when != "before" else None
        if what is None:
            self.reply(*reply)
        elif what != "cut":
            self.reply(int(what), [], b"the proxy has no back end")
        else:
            # With no byte of a reply, libcurl repeats the request by itself. So there are both.
            if sum(Handler.plan.counts.values()) % 2 and self.command != "HEAD":
                self.reply(200, [("Content-Length", "100")], b"cut")
            self.close_connection = True

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def control(self):
        if self.command == "POST":
            last, Handler.plan = Handler.plan, Plan(self.path.removeprefix("/proxy/"))
            for request in last.held:
                forward(*request)
        self.reply(200, [], json.dumps(Handler.plan.counts).encode())

    def reply(self, status, headers, body):
        self.send_response_only(status)
        fields = {"content-length": len(body)} | {key.lower(): value for key, value in headers}
        for key in fields.keys() - HOP_BY_HOP:
            self.send_header(key, fields[key])
        self.end_headers()
        self.wfile.write(body if self.command != "HEAD" else b"")


class Server(ThreadingHTTPServer):
    request_queue_size = 100


if __name__ == "__main__":
    Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
