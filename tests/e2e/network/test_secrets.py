"""Secrets reach the hosts that they are for, and nothing else."""

import base64
import hashlib
import json
import secrets

import pytest
from harness import refusal

from .guest import CURL, WITH_TOKEN, change, denials
from .mirror import URL

PLACEHOLDER = "hutch-secret-TOKEN-placeholder"


def new_value():
    return "sk-" + secrets.token_hex(16)


@pytest.fixture
def value(cli, workstation):
    """Of the secret TOKEN, which the workstation has."""
    value = new_value()
    hosts = ["--host", "api.test,mirror.test", "--host", "impostor.test"]
    cli("secret", "set", "TOKEN", *hosts, input=value + "\r\n")
    change(workstation, secrets=["TOKEN"])
    yield value
    cli("secret", "delete", "TOKEN", check=False)


def credentials_seen(world):
    return [(event["host"], event["credentials"]) for event in world.take_seen("http")]


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def test_the_server_gets_the_value_and_no_file_or_reply_holds_it(
    world, host, service, cli, workstation, value
):
    assert workstation.sh("echo $TOKEN") == PLACEHOLDER
    echoed = workstation.sh(f"{WITH_TOKEN} https://api.test/echo | tee answer; env >environment")
    assert credentials_seen(world) == [("api.test", f"Bearer {value}")]
    assert echoed == "you sent Bearer " + "*" * len(value)

    snapshot = workstation.call("POST", "/snapshots")["id"]
    text = host.read(service.home / "snapshots" / snapshot / "manifest")
    manifest = json.loads(text.splitlines()[0])
    service.api.call("DELETE", f"/v1/snapshots/{snapshot}")

    def holds(layers, text):
        files = [service.home / "layers" / each["name"] for each in layers if not each["shared"]]
        return host.run("grep", "-qF", text, *files, check=False).returncode

    for layers in (manifest["machine"]["memory"], manifest["disk"]):
        # The first shows that the search can find what the guest did have.
        assert (holds(layers, PLACEHOLDER), holds(layers, value)) == (0, 1)
    elsewhere = ["grep", "-rlF", "-D", "skip", "--exclude-dir=layers", "--exclude=scratch-*"]
    assert host.run(*elsewhere, value, service.home, check=False).returncode == 1
    told = cli("secret", "list", "--json").stdout + cli("network", workstation.id, "--json").stdout
    assert "api.test" in told
    assert value not in told + service.log.read_text()


@pytest.mark.parametrize(
    ("url", "hosts"),
    [
        ("https://other.test/", ["other.test"]),
        ("https://one.test/", ["one.test"]),
        ("http://api.test/", ["api.test"]),
        ("-H 'Host: one.test' https://api.test/", []),
        ("https://impostor.test/", []),
    ],
    ids=["another host", "the same address", "plain HTTP", "a forged Host", "a bad certificate"],
)
def test_elsewhere_only_the_placeholder_arrives(world, workstation, value, url, hosts):
    earlier = denials(workstation)
    workstation.sh(f"{WITH_TOKEN} {url}")
    assert credentials_seen(world) == [(host, f"Bearer {PLACEHOLDER}") for host in hosts]
    assert len([each for each in denials(workstation) if each not in earlier]) == 1 - len(hosts)


def test_a_redirect_does_not_take_the_value_along(world, workstation, value):
    workstation.sh(f"{WITH_TOKEN} --location-trusted https://api.test/redirect/https://other.test/")
    assert credentials_seen(world) == [
        ("api.test", f"Bearer {value}"),
        ("other.test", f"Bearer {PLACEHOLDER}"),
    ]


def test_git_sends_it_as_a_password(world, workstation, value):
    clone = "git clone -q https://me:$TOKEN@mirror.test/private.git; cat private/README"
    assert workstation.sh(clone) == "hello from git"
    assert ("mirror.test", basic("me", value)) in credentials_seen(world)


@pytest.mark.full
def test_pip_python_and_node_trust_the_gateway(world, workstation, value):
    index = URL.replace("//", "//me:$TOKEN@") + "/simple"
    workstation.sh(f"PIP_INDEX_URL={index} pip install greeting", timeoutSeconds=0)
    assert set(credentials_seen(world)) == {("mirror.test", basic("me", value))}

    python = """if True:
        import os, urllib.request as web
        headers = {"Authorization": os.environ["TOKEN"]}
        web.urlopen(web.Request("https://api.test/", headers=headers))
    """
    node = """
        await fetch("https://api.test/", { headers: { Authorization: process.env.TOKEN } });
        const headers = { Authorization: process.env.TOKEN };
        const socket = new WebSocket("wss://api.test/socket", { headers });
        socket.onopen = () => socket.send("through");
        socket.onmessage = ({ data }) => { console.log(data); process.exit(); };
    """
    workstation.sh(["python3", "-c", python])
    assert workstation.sh(["node", "--input-type=module", "-e", node]) == "THROUGH"
    assert credentials_seen(world) == [("api.test", value)] * 3


def test_events_and_bodies_stream_through_on_a_kept_connection(
    world, workstation, value, served_files
):
    # The server sends an event only when the last one has arrived.
    events = f"""
        {WITH_TOKEN} --no-buffer https://api.test/events | while read -r line; do
            [ -z "$line" ] || {{ echo "$line"; {CURL} http://api.test/next; }}
        done
    """
    assert workstation.sh(events).splitlines() == ["data: 0", "data: 1", "data: 2"]

    download = f"{WITH_TOKEN} -o large https://api.test/large"
    upload = "--data-binary @large -w ' %{num_connects}\\n' https://api.test/ https://api.test/"
    digest = hashlib.sha256((served_files / "www/large").read_bytes()).hexdigest()
    assert workstation.sh(f"{download}; {WITH_TOKEN} {upload}") == f"{digest} 1\n{digest} 0"


def test_a_secret_is_rotated_deleted_and_taken_away_while_the_sandbox_runs(
    world, cli, workstation, value
):
    rotated = new_value()
    cli("secret", "set", "TOKEN", input=rotated)
    workstation.sh(f"{WITH_TOKEN} https://api.test/")
    cli("secret", "delete", "TOKEN")
    workstation.sh(f"{WITH_TOKEN} https://api.test/")
    assert [sent for _, sent in credentials_seen(world)] == [
        f"Bearer {rotated}",
        f"Bearer {PLACEHOLDER}",
    ]

    change(workstation, secrets=[], caRoots="")
    assert workstation.sh("echo [$TOKEN$NODE_EXTRA_CA_CERTS]") == "[]"
    assert b"certificate" in workstation.exec(f"{CURL} https://api.test/").stderr


def test_a_secret_works_in_a_fork_after_a_restart(world, service, workstation, value):
    child = service.sandbox(workstation.call("POST", "/fork")["sandboxes"][0]["id"])
    service.restart()
    child.sh(f"{WITH_TOKEN} https://api.test/")
    assert credentials_seen(world) == [("api.test", f"Bearer {value}")]


def test_bad_secrets_are_refused_without_being_repeated(cli, api):
    value = new_value()
    for arguments, given, message in [
        ([f"TOKEN={value}", "--host", "api.test"], "", "standard input"),
        (["NEW_TOKEN"], value, "hosts that it may be sent to"),
        (["TOKEN", "--host", "https://api.test/"], value, "without a scheme"),
        (["TOKEN", "--host", "api.test"], f"{value}\n{value}", "one line"),
    ]:
        result = cli("secret", "set", *arguments, input=given, check=False)
        assert result.returncode != 0
        assert message in result.stderr and value not in result.stderr
    reply = api.put("/v1/secrets/TOKEN", content=f'{{"value": "{value}')
    assert reply.status_code == 400 and value not in reply.text
    assert refusal(api.call, "DELETE", "/v1/secrets/NEW_TOKEN").status == 404


def test_with_a_key_kept_elsewhere_the_home_alone_gives_no_secret(host, make_service):
    key = host.make_dir() / "key"
    host.write(key, secrets.token_bytes(32))
    service = make_service("--secrets-key", key)
    service.cli("secret", "set", "TOKEN", "--host", "api.test", input=new_value())
    assert host.run("test", "-e", service.home / "network/key", check=False).returncode == 1

    flags = service.flags
    service.flags = []
    service.restart()
    assert "is missing" in service.cli("secret", "list", check=False).stderr
    service.flags = flags
    service.restart()
    assert "api.test" in service.cli("secret", "list").stdout
