import os

import pytest
from harness import BUILD
from harness.api import MINIMAL
from hutch import Hutch, Sandbox
from network.certificates import Authority

from .app import App, install_packed_sdks
from .stand_in_model import StandInModel


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def client(service):
    return Hutch(service.url)


@pytest.fixture
def box(client):
    with Sandbox.create(client=client, **MINIMAL) as box:
        yield box


@pytest.fixture
def environment(service, tmp_path):
    """For a client program. It inherits nothing, so it can find no real model and no real key."""
    return {
        "PATH": os.pathsep.join(map(str, [BUILD / "node/bin", BUILD, "/usr/bin", "/bin"])),
        "HOME": str(tmp_path),
        "HUTCH_URL": service.url,
        "MASTRA_TELEMETRY_DISABLED": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


@pytest.fixture
def remote(service, host, restart_with, environment, tmp_path):
    """Points `environment` at the service over TLS, with a key."""
    authority, folder, port = Authority(), host.make_dir(), 7443
    host.write(folder / "server.pem", authority.issue("localhost"))
    tls = ["--tls-cert", folder / "server.pem", "--tls-key", folder / "server.pem"]
    restart_with("--listen", f"127.0.0.1:{port}", *tls)
    (tmp_path / "ca.pem").write_text(authority.root)
    (tmp_path / "other-ca.pem").write_text(Authority().root)
    environment |= {
        "HUTCH_URL": f"https://localhost:{host.reach_port(port)}",
        "HUTCH_API_KEY": service.api.call("POST", "/v1/keys", {"owner": "ann"})["token"],
        "HUTCH_CA_FILE": str(tmp_path / "ca.pem"),
        "OTHER_CA_FILE": str(tmp_path / "other-ca.pem"),
    }
    return environment


@pytest.fixture(scope="package")
def installation(tmp_path_factory):
    return install_packed_sdks(tmp_path_factory.mktemp("installation"))


@pytest.fixture
def app(installation, environment, tmp_path):
    """A project outside the checkout that has both SDKs, and no framework."""
    return App(installation, tmp_path / "app", environment)


@pytest.fixture
def model(app):
    """Gives `app` the frameworks, and a model that makes the calls in `model.script`."""
    app.add_frameworks()
    with StandInModel(("127.0.0.1", 0)) as model:
        model.start()
        url = f"http://127.0.0.1:{model.server_port}"
        app.environment |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "stand-in"}
        # The model refuses to be a proxy, so a framework's own requests lead nowhere.
        app.environment |= {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        yield model
        model.shutdown()
