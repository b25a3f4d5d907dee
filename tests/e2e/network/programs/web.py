"""HTTP with server-sent events and WebSockets, for the servers that the tests run."""

import base64
import hashlib
import socket
import socketserver
import threading
from http.server import SimpleHTTPRequestHandler

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, address, handler):
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, handler)

    def handle_error(self, *_):
        """The gateway resets the connections that it denies."""


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    turns = threading.Semaphore(0)

    def log_message(self, *_):
        pass

    def reply(self, text, status=200, **headers):
        body = text.encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if self.path == "/events":
            self.send_events()
        elif self.path == "/next":
            self.turns.release()
            self.reply("")
        elif self.path == "/slow":
            self.turns.acquire()
            self.reply("at last")
        elif self.path == "/socket":
            self.echo_messages()
        else:
            super().do_GET()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(hashlib.sha256(body).hexdigest())

    def send_events(self):
        """Each waits for a request to /next, so a proxy that holds one back never gets more."""
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Connection", "close")
        self.end_headers()
        for number in range(3):
            self.wfile.write(f"data: {number}\n\n".encode())
            self.turns.acquire()

    def echo_messages(self):
        """Short messages only. Each comes back in capitals."""
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode())
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest.digest()).decode())
        self.end_headers()
        self.close_connection = True
        while (head := self.rfile.read(6)) and head[0] == 0x81:
            masked = self.rfile.read(head[1] & 0x7F)
            text = bytes(byte ^ head[2 + index % 4] for index, byte in enumerate(masked))
            self.wfile.write(bytes([0x81, len(text)]) + text.upper())


def serve_in_background(server):
    threading.Thread(target=server.serve_forever, daemon=True).start()
