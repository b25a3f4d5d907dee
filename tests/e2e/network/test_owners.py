"""One API key can neither see nor use another's secrets, previews or ports."""

import json

import httpx
import pytest
from harness.api import DEFAULT, MINIMAL
from harness.waiting import PATIENCE

from .guest import WITH_TOKEN

UPGRADE = {"Connection": "Upgrade", "Upgrade": "tcp"}


@pytest.fixture
def owners(host, service, restart_with):
    """The clients of two owners' keys."""
    restart_with("--listen", "127.0.0.1:7070")
    url = f"http://127.0.0.1:{host.reach_port(7070)}"
    keys = [json.loads(service.cli("key", "create", name, "--json").stdout) for name in ("a", "b")]
    clients = [
        httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key['token']}"}, timeout=PATIENCE
        )
        for key in keys
    ]
    yield clients
    for key, client in zip(keys, clients, strict=True):
        client.delete("/v1/secrets/TOKEN")
        client.close()
        service.cli("key", "revoke", key["id"])


def create(service, owner, **fields):
    return service.sandbox(owner.post("/v1/sandboxes", json=fields).raise_for_status().json()["id"])


def store_token(owner, value):
    owner.put("/v1/secrets/TOKEN", json={"value": value, "hosts": ["api.test"]}).raise_for_status()


def test_anothers_secrets_previews_ports_and_settings_do_not_exist(service, owners):
    ann, bea = owners
    store_token(ann, "the value of Ann")
    anns = create(service, ann, **MINIMAL, network={"secrets": ["TOKEN"]})
    beas = create(service, bea, **MINIMAL)
    anns.sh("httpd -p 127.0.0.1:8080")
    preview = ann.post(f"{anns.path}/previews", json={"port": 8080}).json()

    def attempts(owner):
        replies = [
            owner.get(f"{anns.path}/network"),
            owner.get(f"{anns.path}/network/denials"),
            owner.get(f"{anns.path}/previews"),
            owner.get(f"{anns.path}/ports/8080", headers=UPGRADE),
            owner.patch(f"{anns.path}/network", json={"mode": "none"}),
            owner.post(f"{anns.path}/previews", json={"port": 8080, "public": True}),
            owner.delete(f"{anns.path}/previews/8080"),
            owner.delete("/v1/secrets/TOKEN"),
        ]
        return [reply.status_code for reply in replies]

    assert attempts(bea) == [404] * 8
    assert bea.get("/v1/secrets").json() == {"secrets": []}
    assert bea.get(f"{beas.path}/previews").json() == {"previews": []}
    borrowed = {"secrets": ["TOKEN"]}
    assert bea.patch(f"{beas.path}/network", json=borrowed).status_code == 404
    assert bea.post("/v1/sandboxes", json=MINIMAL | {"network": borrowed}).status_code == 404

    assert anns.call("GET", "/previews") == {"previews": [preview]}
    assert anns.call("GET", "/network")["mode"] == "public"
    assert attempts(ann) == [200, 200, 200, 101, 200, 200, 204, 204]


def test_one_placeholder_is_each_owners_own_value(world, service, owners, authority):
    values = ["the value of Ann", "the value of Bea"]
    for owner, value in zip(owners, values, strict=True):
        store_token(owner, value)
    network = {"secrets": ["TOKEN"], "caRoots": authority.root}
    for owner in owners:
        create(service, owner, **DEFAULT, network=network).sh(f"{WITH_TOKEN} https://api.test/")
    sent = [event["credentials"] for event in world.take_seen("http")]
    assert sent == [f"Bearer {value}" for value in values]
