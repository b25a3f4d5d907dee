"""Names, labels and listings."""

import json
from concurrent.futures import ThreadPoolExecutor

from harness import refusal
from harness.api import MINIMAL


def test_twenty_concurrent_get_or_creates_make_one_sandbox(service, api):
    request = MINIMAL | {"name": "chat", "getOrCreate": True}
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda _: api.post("/v1/sandboxes", json=request), range(20)))

    assert sorted(reply.status_code for reply in replies) == [200] * 19 + [201]
    assert len({reply.json()["id"] for reply in replies}) == 1
    assert service.sandbox("chat").sh("hostname") == replies[0].json()["id"]


def test_get_or_create_keeps_settings_and_a_stop_frees_the_name(service):
    first = service.create(name="chat", idlePauseSeconds=500, labels={"user": "ann"})
    first.call("POST", "/pause")

    again = service.create(name="chat", getOrCreate=True, idlePauseSeconds=5, memory="1GiB").info()
    assert (again["id"], again["state"], again["memory"]) == (first.id, "paused", 256 << 20)
    assert (again["idlePauseSeconds"], again["labels"]) == (500, {"user": "ann"})
    assert refusal(service.create, name="chat").code == "already_exists"
    for closed in ({"network": {"mode": "none"}}, {"unplugged": True}):
        assert refusal(service.create, name="chat", getOrCreate=True, **closed).code == "conflict"
    assert refusal(service.create, name=first.id).code == "already_exists"

    first.stop()
    assert service.create(name="chat", getOrCreate=True).id != first.id


def test_a_name_is_any_text_and_never_a_path(service, cli):
    name = "../../x/%2F ?#'\"\n\x1b[2J名前"
    sandbox = service.create(name=name)

    assert cli("exec", name, "--", "hostname").stdout == sandbox.id + "\n"
    assert service.sandbox(name).info()["name"] == name
    assert "\x1b" not in cli("ps").stdout
    assert "at most 128 bytes" in refusal(service.create, name="é" * 65).problem["detail"]


def test_listing_by_label_pages_without_gaps_while_sandboxes_go(service, api, cli):
    parent = service.create(labels={"app": "paging", "role": "parent"})
    copies = cli("fork", parent.id, "--count", 3, "--label", "role=a=b").stdout.split()

    def page(**more):
        reply = api.call("GET", "/v1/sandboxes", label=["app=paging", "role=a=b"], **more)
        return [entry["id"] for entry in reply["sandboxes"]], reply["nextCursor"]

    ids, cursor = page(limit=2)
    assert ids == copies[:2]
    cli("stop", *ids)
    assert page(limit=1, cursor=cursor) == (copies[2:], None)
    assert refusal(page, cursor="nonsense").code == "invalid_argument"

    cli("update", parent.id, "--label", "tier=gold", "--remove-label", "role")
    [listed] = json.loads(cli("ps", "--label", "tier=gold", "--json").stdout)
    assert listed["labels"] == {"app": "paging", "tier": "gold"}
