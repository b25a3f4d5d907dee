import contextlib
import json
import random

import httpx
import pytest
from harness.api import DEFAULT
from harness.waiting import TIMEOUT

from . import mirror
from .certificates import Authority
from .world import CERTIFIED_NAMES, make_world


@pytest.fixture(scope="package")
def authority():
    return Authority()


@pytest.fixture(scope="package")
def served_files(authority, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "server.pem").write_text(authority.issue(*CERTIFIED_NAMES))
    mirror.fill(folder / "www", tmp_path_factory.mktemp("scratch"))
    (folder / "www/large").write_bytes(random.Random(1).randbytes(1 << 20))
    return folder


@pytest.fixture(scope="package")
def shared_world(host, served_files):
    with contextlib.ExitStack() as stack:
        yield make_world(host, stack, served_files)


@pytest.fixture
def world(shared_world):
    """The host's network, whose servers have seen nothing yet."""
    shared_world.take_seen()
    return shared_world


@pytest.fixture(scope="module")
def shared_workstation(shared_service):
    sandbox = shared_service.create(**DEFAULT, idlePauseSeconds=0)
    yield sandbox
    sandbox.stop()


@pytest.fixture
def workstation(shared_workstation, service, authority):
    """A sandbox with curl, git, Python and Node.js. It trusts the world's servers.

    A module's tests share it, because each program's first run is slow.
    """
    settings = {"mode": "public", "allow": [], "deny": [], "secrets": [], "caRoots": authority.root}
    shared_workstation.call("PATCH", "/network", settings)
    return shared_workstation


@pytest.fixture
def tenants(host, service, restart_with):
    """The clients of two tenants' keys."""
    restart_with("--listen", "127.0.0.1:7070")
    url = f"http://127.0.0.1:{host.reach_port(7070)}"
    keys = [json.loads(service.cli("key", "create", name, "--json").stdout) for name in ("a", "b")]
    clients = [
        httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key['token']}"}, timeout=TIMEOUT
        )
        for key in keys
    ]
    yield clients
    for key, client in zip(keys, clients, strict=True):
        client.delete("/v1/secrets/TOKEN")
        client.close()
        service.cli("key", "revoke", key["id"])
