"""Fixtures for the end-to-end tests. One host and one service serve the whole run."""

import contextlib
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, Service, direct_host
from harness.api import DEFAULT
from harness.emulated_host import EmulatedHost
from harness.images import prebuilt_image
from images.registry import Registries

KEPT_HOST = BUILD / "e2e-host"


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")
    parser.addoption(
        "--keep-host",
        action="store_true",
        help="use the emulated host and templates that the last such run left, and leave them",
    )


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        slow = [item for item in items if item.get_closest_marker("full")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]
    # The interpreter's image and template are made once, and last, so that no other test sees them.
    items.sort(key=lambda item: "interpreter_image" in item.fixturenames)


@pytest.fixture(scope="session")
def host(request):
    """The machine that the service runs on."""
    if request.config.getoption("--keep-host"):
        host = EmulatedHost(KEPT_HOST)
        host.boot()
        yield host
        host.disconnect()
        return
    # /tmp is often in memory.
    folder = Path(tempfile.mkdtemp(prefix="hutch-e2e-", dir="/var/tmp"))
    host = direct_host.DirectHost(folder) if direct_host.is_possible() else EmulatedHost(folder)
    try:
        host.boot()
        yield host
    finally:
        host.cut_power()
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def emulated(host, tmp_path_factory):
    """The run's host, unless that is the hardware: a host whose kernel a test may change."""
    if isinstance(host, EmulatedHost):
        yield host
        return
    own = EmulatedHost(tmp_path_factory.mktemp("emulated"))
    own.boot()
    yield own
    own.cut_power()


@pytest.fixture
def boot_host():
    """Boots an emulated host for one test. The arguments are those of `hutch-emulator run`."""
    with contextlib.ExitStack() as stack:

        def boot(*options):
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))
            host = EmulatedHost(Path(folder), options)
            # pytest shows it if the test or its set-up fails.
            stack.callback(lambda: print(host.console()[-8000:]))
            stack.callback(host.cut_power)
            host.boot()
            return host

        yield boot


@pytest.fixture(scope="session")
def shared_service(host, tmp_path_factory):
    """The run's service, for fixtures that outlive a test. Tests ask for `service`."""
    service = Service(host, host.state_dir / "home", tmp_path_factory.mktemp("log") / "service.log")
    service.start()
    service.stop_sandboxes()
    yield service
    service.stop()


@pytest.fixture
def service(shared_service, request):
    """The run's service. Afterwards it is running, without the sandboxes that the test made."""
    watch_log(request, shared_service)
    shared_service.revive()
    earlier = shared_service.sandbox_ids()
    yield shared_service
    shared_service.revive()
    shared_service.stop_sandboxes(keep=earlier)


@pytest.fixture
def make_service(host, request, tmp_path):
    """Starts another service on the host: `make_service("--flag", prefix=[...], home=...)`.

    With a home of its own it must boot its own templates, so prefer `service` where that will do.
    """
    services = []

    def make(*flags, prefix=(), home=None):
        log = tmp_path / f"service-{len(services)}.log"
        service = Service(host, home or host.make_dir(), log, flags, prefix)
        watch_log(request, service)
        service.start()
        services.append(service)
        return service

    yield make
    for service in services:
        if service.running():
            service.stop_sandboxes()
        service.stop(signal.SIGKILL)


@pytest.fixture
def restart_with(service):
    """Restarts the run's service with flags for one test, which spares booting new templates."""
    usual = service.flags

    def restart(*flags):
        service.flags = [*usual, *flags]
        service.restart(signal.SIGUSR2)

    yield restart
    restart()


@pytest.fixture
def api(service):
    """HTTP to the service. After a restart, use `service.api`."""
    return service.api


@pytest.fixture
def cli(service):
    """The hutch command, pointed at the service: `cli("ps", "--json").stdout`."""
    return service.cli


@pytest.fixture
def sandbox(service):
    """A fresh sandbox on the minimal image, with 1 vCPU and 256 MiB."""
    return service.create()


@pytest.fixture
def default_sandbox(service):
    """A fresh sandbox on the default image, with 1 vCPU and 1 GiB."""
    return service.create(**DEFAULT)


@pytest.fixture(scope="module")
def registries(host):
    """Image registries on the host's loopback."""
    with contextlib.ExitStack() as stack:
        yield Registries(host, stack)


@pytest.fixture(scope="session")
def interpreter_image(shared_service):
    with prebuilt_image(shared_service, "interpreter"):
        yield


@pytest.fixture
def e2b_variables(service, monkeypatch):
    variables = service.e2b_variables()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    # E2B's SDK would not wait for as long as a template's first boot can take.
    service.create(**DEFAULT).stop()
    return variables


@pytest.fixture(scope="session")
def bundle():
    """A bundle of the minimal image. It is in the checkout, which is what the host can see."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        file = Path(folder) / "job"
        make = [BUILD / "static/hutch", "bundle", "--image", "minimal", "--output", file]
        subprocess.run(make, check=True)
        yield file


WATCHED_LOGS = pytest.StashKey[list]()


def watch_log(request, service):
    service.log.touch()
    request.node.stash.setdefault(WATCHED_LOGS, []).append(
        (service.log, service.log.stat().st_size)
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A failure shows what the services logged during the test, and why a lost host ended."""
    report = yield
    if report.failed:
        for log, start in item.stash.get(WATCHED_LOGS, []):
            text = log.read_bytes()[start:][-8000:].decode(errors="replace")
            report.sections.append((f"{log.name} during the test", text))
        host = item.funcargs.get("host")
        if isinstance(host, EmulatedHost) and (log := host.log()):
            report.sections.append(("the emulated host's end", log))
    return report
