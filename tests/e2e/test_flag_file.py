"""The service's flags in a file."""

import json
import re
import shutil

import httpx
import pytest
from harness import Cli, free_port, refusal

CLEAN = """\
listen = 127.0.0.1:7454
allow-origin = https://a.test
allow-origin = https://b.test
min-free-disk = 1000TiB
"""
AS_SAVED = (
    "\ufeff# From Notepad.\r\n\r\n  --listen 127.0.0.1:7454  # for the app\r\n"
    "allow_origin=\"https://a.test\"\r\n; and\r\n\tAllow-Origin = 'https://b.test'\r\n"
    "no-tls = false\r\nmin-free-disk=1000T"
)


@pytest.fixture
def serve(tmp_path):
    """`hutch serve` with a file that it refuses, before it does anything. Gives its error."""
    hutch = Cli(lambda: {"HUTCH_HOME": str(tmp_path / "home")})

    def serve(content, *flags):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / "flags").write_bytes(data)
        result = hutch("serve", "--config", "flags", *flags, check=False, cwd=tmp_path)
        assert result.returncode == 2, result.stderr
        return result.stderr

    serve.hutch = hutch
    return serve


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, marks=pytest.mark.full, id="clean"),
        pytest.param(AS_SAVED, id="as_saved"),
    ],
)
def test_a_file_sets_flags_and_the_command_line_wins(host, service, restart_with, text):
    def admitted():
        with httpx.Client(base_url=url, trust_env=False, timeout=None) as client:
            return [
                name
                for name in "abc"
                if client.get("/healthz", headers={"Origin": f"https://{name}.test"}).is_success
            ]

    file = host.make_dir() / "service.conf"
    host.write(file, text)
    url = f"http://127.0.0.1:{host.reach_port(7454)}"
    restart_with("--config", file)
    assert admitted() == ["a", "b"]
    assert refusal(service.create).code == "host_full"

    restart_with("--allow-origin", "https://c.test", "--config", file, "--min-free-disk", "1M")
    assert admitted() == ["c"]
    assert service.create().sh("echo room") == "room"


@pytest.mark.full
def test_a_service_that_starts_on_demand_has_the_flags_of_its_home(tmp_path):
    """Without hardware virtualization they must also pass to the emulated host."""
    port, home = free_port(), tmp_path / "home"
    home.mkdir()
    (home / "service.conf").write_text(
        f"console-listen = 127.0.0.1:{port}\nmax-events = 2\nshare-pages\nproxy = ''\n"
    )
    hutch = Cli(lambda: {"HUTCH_HOME": str(home), "HUTCH_EMULATED_NETWORK": "off"})
    try:
        link = hutch("console", "--print").stdout.strip()
        assert link.startswith(f"http://127.0.0.1:{port}/console/")
        assert httpx.get(link, trust_env=False, timeout=None).is_success
        for name in "ABCD":
            hutch("secret", "set", name, "--host", "a.test", input="a value")
        events = hutch("events", "--type", "changed", "--json").stdout.splitlines()
        assert [json.loads(line)["details"]["secret"] for line in events] == ["C", "D"]
    finally:
        hutch("shutdown")
        shutil.rmtree(home)


@pytest.mark.batch
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# one\r\n\r\nlisen = a:1", "flags:3: there is no flag --lisen"),
        ("config = more", "flags:1: there is no flag --config"),
        ("\nmin-free-disk = much", "flags:2: --min-free-disk: 'much' is not a size"),
        ("listen = 7070", 'flags:1: --listen: "7070" is not HOST:PORT'),
        ("close = 10.0.0.0/8\nclose = example.test", "flags:2: --close: only addresses"),
        ("listen # soon", "flags:1: --listen needs a value"),
        ("no-tls = maybe", "flags:1: --no-tls takes true, false or no value"),
        ("--allow-origin https://a.test \\\n--no-tls", "flags:1: leave out the \\ at its end"),
        ("listen: a:1", "flags:1: write NAME = VALUE"),
        ('socket = "a b', "flags:1: a value that begins with a quote must end with it"),
        ("no-tls\n".encode("utf-16"), "save it as UTF-8"),
        ("\n\ntls-cert = chain.pem", "--tls-cert is set at flags:3"),
        ("no-proxy = a.test,b test/", "flags:1: --no-proxy: "),
        ("proxy-login = flags", "flags:1: --proxy-login: the file must hold the one line"),
        ("proxy-ca-roots = flags", "flags:1: --proxy-ca-roots: CA roots, line 1"),
    ],
)
def test_an_error_names_the_file_and_the_line(serve, content, message):
    assert message in serve(content)


@pytest.mark.batch
@pytest.mark.parametrize(
    "line",
    [
        "proxy = https://ann:hunter2@proxy.test",
        "proxy = http://ann:hunter2%@proxy.test",
        "proxy = http://ann:hunter2",
        "proxy = http://ann:hunter2@proxy.test:99999",
        "proxi = http://ann:hunter2@proxy.test",
        "http://ann:hunter2@proxy.test",
    ],
)
def test_no_error_repeats_the_proxys_password(serve, line):
    error = serve(line)
    assert "flags:1: " in error and "hunter2" not in error


@pytest.mark.batch
def test_every_flag_is_known_to_the_file(serve):
    flags = set(re.findall(r"(?m)^ +--([\w-]+)", serve.hutch("serve", "--help").stdout))
    assert len(flags) > 30
    for flag in flags - {"config"}:
        # Alone, a switch is taken and an option asks for its value.
        assert re.search(f"1: --{flag} needs a value|2: there is no", serve(f"{flag}\nunknown"))


@pytest.mark.batch
def test_the_default_file_is_in_the_home_and_a_named_one_must_exist(serve, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/service.conf").write_text("unknown")
    assert f"{tmp_path}/home/service.conf:1: " in serve.hutch("serve", check=False).stderr
    missing = serve.hutch("serve", "--config", tmp_path / "missing", check=False)
    assert missing.returncode == 2 and f"{tmp_path}/missing" in missing.stderr
