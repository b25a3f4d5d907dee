"""Debian's docker-registry on the host's loopback, with the images of tests/images/make.sh."""

import base64
import json
import time
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from harness import eventually
from harness.paths import TEST_IMAGES
from network.certificates import Authority

OPEN, PRIVATE, FRONT = "localhost:5000", "localhost:5001", "localhost:5002"
TOKEN_SERVICE = "https://localhost:5003/token"


def signed_token(pem):
    """What the registry's token service would give for the repository private/busybox."""

    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    certificate = x509.load_pem_x509_certificate(pem).public_bytes(serialization.Encoding.DER)
    header = {"typ": "JWT", "alg": "ES256", "x5c": [base64.b64encode(certificate).decode()]}
    access = [{"type": "repository", "name": "private/busybox", "actions": ["pull"]}]
    claims = {"iss": "tests", "aud": "tests", "exp": int(time.time()) + 86400, "access": access}
    text = b".".join(part(json.dumps(each).encode()) for each in (header, claims))
    key = serialization.load_pem_private_key(pem, None)
    numbers = utils.decode_dss_signature(key.sign(text, ec.ECDSA(hashes.SHA256())))
    return text + b"." + part(b"".join(number.to_bytes(32) for number in numbers))


class Registries:
    """OPEN has no TLS and no login, PRIVATE has both, and FRONT is programs/front.py."""

    def __init__(self, host, stack):
        self._host, self._stack = host, stack
        self.folder = host.make_dir()
        authority = Authority()
        self.root = authority.root
        server = authority.issue("localhost").encode()
        files = {"root.pem": self.root, "server.pem": server, "token": signed_token(server)}
        for name, content in (files | {"requests": ""}).items():
            host.write(self.folder / name, content)
        storage = TEST_IMAGES / "storage"
        self.serve(5000, storage)
        token = {"realm": TOKEN_SERVICE, "service": "tests", "issuer": "tests"}
        self.serve(
            5001,
            storage,
            {"tls": dict.fromkeys(("certificate", "key"), f"{self.folder}/server.pem")},
            auth={"token": token | {"rootcertbundle": f"{self.folder}/root.pem"}},
        )
        program = Path(__file__).parent / "programs/front.py"
        front = host.spawn("/usr/bin/python3", "-B", program, self.folder, 5002, 5000)
        assert stack.enter_context(front).stdout.readline() == b"serving\n"

    def serve(self, port, storage, http=None, **more):
        settings = {
            "version": "0.1",
            "log": {"level": "error", "accesslog": {"disabled": True}},
            "storage": {
                "filesystem": {"rootdirectory": str(storage)},
                "maintenance": {"uploadpurging": {"enabled": False}},
            },
            "http": {"addr": f"127.0.0.1:{port}", "secret": "tests", **(http or {})},
        }
        self._host.write(self.folder / f"{port}.yml", json.dumps(settings | more))
        libraries = TEST_IMAGES / "registry/lib"
        loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
        command = [
            *loader,
            TEST_IMAGES / "registry/docker-registry",
            "serve",
            self.folder / f"{port}.yml",
        ]
        server = self._stack.enter_context(self._host.spawn(*command))
        listening = f"ss -Hltn sport = {port}"
        eventually(lambda: not server.running() or self._host.run(listening).stdout)
        assert server.running()

    def take_layer_requests(self):
        """FRONT's requests for blobs since the last call, as lines of a path and a range."""
        log = self._host.run(f"cd {self.folder}; cat requests; : >requests").stdout
        return [line for line in log.splitlines() if "/blobs/" in line]
