"""A tenant can use neither another's secrets, previews or ports, nor the host's own networks."""

import signal

from harness.api import DEFAULT, MINIMAL

from .guest import WITH_TOKEN, change, create, denials, fetch
from .world import GATEWAY, HOST, NAMES, PRIVATE, PRIVATE_V6

UPGRADE = {"Connection": "Upgrade", "Upgrade": "tcp"}


def store_token(tenant, value):
    tenant.put("/v1/secrets/TOKEN", json={"value": value, "hosts": ["api.test"]}).raise_for_status()


def test_anothers_secrets_previews_ports_and_settings_do_not_exist(service, tenants):
    ann, bea = tenants
    store_token(ann, "the value of Ann")
    anns = create(service, ann, **MINIMAL, network={"secrets": ["TOKEN"]})
    beas = create(service, bea, **MINIMAL)
    anns.sh("httpd -p 127.0.0.1:8080")
    preview = ann.post(f"{anns.path}/previews", json={"port": 8080}).json()

    def attempts(tenant):
        replies = [
            tenant.get(f"{anns.path}/network"),
            tenant.get(f"{anns.path}/network/denials"),
            tenant.get(f"{anns.path}/previews"),
            tenant.get(f"{anns.path}/ports/8080", headers=UPGRADE),
            tenant.patch(f"{anns.path}/network", json={"mode": "none"}),
            tenant.post(f"{anns.path}/previews", json={"port": 8080, "public": True}),
            tenant.delete(f"{anns.path}/previews/8080"),
            tenant.delete("/v1/secrets/TOKEN"),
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


def test_one_placeholder_is_each_tenants_own_value(world, service, tenants, authority):
    values = ["the value of Ann", "the value of Bea"]
    for tenant, value in zip(tenants, values, strict=True):
        store_token(tenant, value)
    network = {"secrets": ["TOKEN"], "caRoots": authority.root}
    for tenant in tenants:
        create(service, tenant, **DEFAULT, network=network).sh(f"{WITH_TOKEN} https://api.test/")
    sent = [event["credentials"] for event in world.take_seen("http")]
    assert sent == [f"Bearer {value}" for value in values]


def test_only_the_administrator_opens_a_closed_address(world, service, tenants):
    ann, _ = tenants
    sandbox = create(service, ann, **MINIMAL)
    for rule in ["127.0.0.1:7070", HOST, "10.9.0.0/16", f"[{PRIVATE_V6}]:80"]:
        network = {"allow": ["one.test", rule]}
        for reply in [
            ann.patch(f"{sandbox.path}/network", json=network),
            ann.post("/v1/sandboxes", json=MINIMAL | {"network": network}),
        ]:
            assert reply.status_code == 403
            assert "allow[1]" in reply.json()["detail"]
            assert "hutch serve --open" in reply.json()["detail"]

    def tenant_allows(*rules):
        return ann.patch(f"{sandbox.path}/network", json={"allow": rules}).status_code

    # What the administrator gave lasts until the tenant drops it, and opens nothing else.
    health = f"http://{GATEWAY}:7070/healthz"
    change(sandbox, allow=["127.0.0.1:7070"])
    assert tenant_allows("127.0.0.1:7070", "one.test") == 200
    assert tenant_allows("127.0.0.1") == 403
    service.restart(signal.SIGUSR2)
    assert fetch(sandbox, health)
    assert tenant_allows("one.test") == 200
    assert tenant_allows("127.0.0.1:7070") == 403
    assert fetch(sandbox, health) is None


def test_a_tenants_stored_rule_opens_only_what_the_service_opens_now(
    world, service, tenants, restart_with
):
    ann, _ = tenants
    restart_with("--listen", "127.0.0.1:7070", "--open", "10.9.0.0/16")
    sandbox = create(service, ann, **MINIMAL, network={"allow": [PRIVATE, "inner.test"]})
    try:
        world.set_names(NAMES | {"inner.test": [PRIVATE]})
        assert fetch(sandbox, "http://inner.test/") == f"this is {PRIVATE}"
        sandbox.call("POST", "/pause")
        restart_with("--listen", "127.0.0.1:7070")
        world.take_seen()
        assert fetch(sandbox, "http://inner.test/") is None
    finally:
        world.set_names(NAMES)
    ann.patch(f"{sandbox.path}/network", json={"deny": ["other.test"]}).raise_for_status()
    copy = service.sandbox(ann.post(f"{sandbox.path}/fork").json()["sandboxes"][0]["id"])
    for each in (sandbox, copy):
        assert fetch(each, f"http://{PRIVATE}/") is None
        assert "hutch serve --open" in denials(each)[-1]["reason"]
    assert world.take_seen("http") == []
