"""Usage: internet.py DNS_ADDRESS UDP_ADDRESS...

Plays every server of a network, from the files in its folder, and notes in `seen` what reaches it.
"""

import json
import os
import socket
import socketserver
import ssl
import struct
import sys
from pathlib import Path

import web

ECHO_PORT = 7
FAMILIES = {1: socket.AF_INET, 28: socket.AF_INET6}
SEEN = os.open("seen", os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def note(**event):
    os.write(SEEN, json.dumps(event).encode() + b"\n")


def own_address(connection):
    return connection.getsockname()[0].removeprefix("::ffff:")


class Names(socketserver.BaseRequestHandler):
    def handle(self):
        query, server = self.request
        end, labels = 12, []
        while length := query[end]:
            labels.append(query[end + 1 : end + 1 + length].decode().lower())
            end += 1 + length
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, end + 1)
        note(kind="dns", name=name)
        addresses = json.loads(Path("names.json").read_text()).get(name)
        answers = [
            socket.inet_pton(FAMILIES[kind], address)
            for address in addresses or []
            if kind == (28 if ":" in address else 1)
        ]
        flags = 0x8180 if addresses else 0x8183
        reply = query[:2] + struct.pack("!5H", flags, 1, len(answers), 0, 0) + query[12 : end + 5]
        for answer in answers:
            reply += struct.pack("!3HIH", 0xC00C, kind, 1, 0, len(answer)) + answer
        server.sendto(reply, self.client_address)


class DatagramEcho(socketserver.BaseRequestHandler):
    def handle(self):
        data, server = self.request
        note(kind="udp", address=own_address(server), port=server.getsockname()[1])
        server.sendto(data, self.client_address)


class StreamEcho(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(1 << 16):
            self.request.sendall(data)


class Site(web.Handler):
    def __init__(self, *arguments):
        super().__init__(*arguments, directory="www")

    def do_GET(self):
        address = own_address(self.connection)
        credentials = self.headers.get("Authorization", "")
        note(kind="http", address=address, host=self.headers["Host"], credentials=credentials)
        if self.path == "/":
            self.reply(f"this is {address}")
        elif self.path == "/echo":
            self.reply(f"you sent {credentials}\n")
        elif self.path.startswith("/redirect/"):
            self.reply("", 302, Location=self.path.removeprefix("/redirect/"))
        elif self.path.startswith("/private.git/") and not credentials:
            self.reply("", 401, WWW_Authenticate='Basic realm="git"')
        else:
            super().do_GET()


class DatagramServer(socketserver.UDPServer):
    def __init__(self, address, handler):
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, handler)


def main(name_server, *others):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("server.pem")
    secure = web.Server(("::", 443), Site)
    secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
    for server in [
        secure,
        web.Server(("::", 80), Site),
        web.Server(("::", ECHO_PORT), StreamEcho),
        DatagramServer((name_server, 53), Names),
        *(
            DatagramServer((each, port), DatagramEcho)
            for each in others
            for port in (ECHO_PORT, 53)
        ),
    ]:
        web.serve_in_background(server)
    print("serving", flush=True)
    sys.stdin.read()


main(*sys.argv[1:])
