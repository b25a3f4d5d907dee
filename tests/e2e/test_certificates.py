"""A listener takes up a renewed certificate by itself."""

import os
import signal
import socket
import ssl
import subprocess

import pytest
from harness import Cli, eventually, free_port
from network.certificates import Authority

AUTHORITY = Authority()
TRUST = ssl.create_default_context(cadata=AUTHORITY.root)

# Lays the files out as certbot does, and swaps the links.
RENEW = """cd "$0"; mkdir -p archive live; cat >archive/$1
    sed '/BEGIN CERT/,$d' archive/$1 >archive/privkey$1.pem
    sed -n '/BEGIN CERT/,$p' archive/$1 >archive/fullchain$1.pem
    for file in $2; do ln -sf ../archive/$file$1.pem live/$file.pem; done"""


def renew(run, folder, number, files="privkey fullchain"):
    pem = AUTHORITY.issue("site.test", f"number-{number}.test")
    run(["sh", "-ec", RENEW, folder, str(number), files], pem)


def connect(port):
    plain = socket.create_connection(("127.0.0.1", port))
    return TRUST.wrap_socket(plain, server_hostname="site.test")


def number_served(port):
    with connect(port) as connection:
        return connection.getpeercert()["subjectAltName"][1][1].removesuffix(".test")[7:]


def tls_flags(name, folder):
    live = folder / "live"
    return [f"--{name}-cert", live / "fullchain.pem", f"--{name}-key", live / "privkey.pem"]


def test_each_listener_follows_its_files_and_keeps_the_last_good_pair(host, service, restart_with):
    def run(command, input):
        host.run(*command, input=input)

    def complaints():
        return service.log.read_text()[start:].count("certificate_not_reloaded")

    folder = host.make_dir()
    renew(run, folder, 1)
    flags = ["--listen", "127.0.0.1:7451", *tls_flags("tls", folder)]
    for name, port in {"preview": 7452, "e2b": 7453}.items():
        flags += [f"--{name}-listen", f"127.0.0.1:{port}", f"--{name}-domain", f"{name}.test"]
        flags += tls_flags(name, folder)
    restart_with(*flags)
    ports = [host.reach_port(port) for port in (7451, 7452, 7453)]
    start = len(service.log.read_text())

    with connect(ports[0]) as earlier:
        # A request that has ended, so that the connection may stay idle.
        earlier.sendall(b"HEAD /healthz HTTP/1.1\r\nHost: site.test\r\n\r\n")
        assert earlier.recv(4096).startswith(b"HTTP/1.1 ")

        renew(run, folder, 2, "fullchain")
        eventually(lambda: complaints() == 3)
        assert "key values mismatch" in service.log.read_text()[start:]
        assert [number_served(port) for port in ports] == ["1"] * 3

        host.run("ln", "-sf", "../archive/privkey2.pem", folder / "live/privkey.pem")
        eventually(lambda: [number_served(port) for port in ports] == ["2"] * 3)

        host.run("truncate", "--size=300", folder / "archive/fullchain2.pem")
        eventually(lambda: complaints() == 6)
        assert [number_served(port) for port in ports] == ["2"] * 3

        earlier.sendall(b"GET /healthz HTTP/1.1\r\nHost: site.test\r\n\r\n")
        assert earlier.recv(4096).startswith(b"HTTP/1.1 200")
    # The next service must be able to start.
    renew(run, folder, 3)


@pytest.mark.full
def test_an_emulated_service_follows_the_real_machines_files(tmp_path):
    def run(command, input):
        subprocess.run(command, input=input, text=True, check=True)

    port, log = free_port(), tmp_path / "log"
    renew(run, tmp_path, 1)
    # Its paths are relative to its own folder, and not to the service's.
    (tmp_path / "service.conf").write_text(
        f"emulated\nlisten = 127.0.0.1:{port}\n"
        "tls-cert = live/fullchain.pem\ntls-key = archive/../live/privkey.pem\n"
    )
    settings = {"HUTCH_HOME": str(tmp_path / "home"), "HUTCH_EMULATED_NETWORK": "off"}
    hutch = Cli(lambda: settings | {"HUTCH_CONFIG_DIR": str(tmp_path)})
    reader, writer = os.pipe()
    with (
        log.open("w") as errors,
        hutch.popen("serve", "--ready-fd", writer, pass_fds=[writer], stderr=errors) as server,
        open(reader) as ready,
    ):
        os.close(writer)
        try:
            assert ready.read(), log.read_text()
            assert number_served(port) == "1"
            (tmp_path / "live/privkey.pem").unlink()
            eventually(lambda: "certificate_not_reloaded" in log.read_text())
            assert number_served(port) == "1"
            renew(run, tmp_path, 2)
            eventually(lambda: number_served(port) == "2")
        finally:
            server.send_signal(signal.SIGHUP)
    assert server.returncode == 0
