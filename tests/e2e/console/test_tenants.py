"""What a tenant's key, and a narrower one, show."""

import httpx
import pytest
from harness.api import MINIMAL
from harness.waiting import TIMEOUT
from playwright.sync_api import expect

from .browser import PAGES


def create_as(site, key, **fields):
    headers = {"Authorization": f"Bearer {key['token']}"}
    with httpx.Client(headers=headers, timeout=TIMEOUT, trust_env=False) as client:
        reply = client.post(f"{site.origin}/v1/sandboxes", json=MINIMAL | fields)
    return site.service.sandbox(reply.raise_for_status().json()["id"])


def refusals(service, key):
    return service.api.call("GET", "/v1/events", type="refused", key=key["id"])["events"]


def test_a_tenant_sees_only_its_own(service, site, open_tab, make_key, tidy):
    key = make_key(owner="ada")
    make_key(owner="foreign-tenant")
    foreign = service.create(name="foreign-sandbox")
    foreign.call("POST", "/snapshots", {"name": "foreign-snapshot"})
    service.api.call("POST", "/v1/volumes", {"name": "foreign-volume", "size": "128MiB"})
    create_as(site, key, name="her-own")

    console = open_tab().sign_in(key)
    expect(console.rows()).to_contain_text(["her-own"])
    expect(console.main.get_by_role("figure", name="Running")).to_contain_text("1 of 1")
    for title in PAGES:
        console.go_to(title)
        assert "foreign" not in console.main.inner_text(), title
        assert console.page.get_by_role("alert").all_inner_texts() == []
    expect(console.rows()).to_contain_text(["ada"])
    expect(console.button("Set limits")).to_have_count(0)

    console.page.goto(f"{site.url}#/sandboxes/{foreign.id}/files")
    expect(console.main).to_contain_text("There is no such sandbox")
    assert refusals(service, key) == []


@pytest.mark.full
def test_a_quota_is_set_and_its_refusal_names_it(service, console, open_tab, make_key):
    key = make_key(owner="limited")
    console.go_to("Quotas")
    console.press("Set limits", console.rows("limited"))
    console.submit("Save", {"Sandboxes": 0, "Running memory": "2GiB"})
    expect(console.rows("limited")).to_contain_text("of 2 GiB")

    theirs = open_tab().sign_in(key)
    theirs.press("New sandbox")
    theirs.fill({"Image": "minimal", "vCPUs": 1, "Memory": "256MiB"})
    theirs.press("Create")
    expect(theirs.dialog.get_by_role("alert")).to_contain_text("quota")

    console.press("Set limits", console.rows("limited"))
    console.submit("Save", {"Sandboxes": "", "Running memory": ""})
    assert set(service.api.call("GET", "/v1/quotas/limited")["limits"].values()) == {None}


@pytest.mark.full
@pytest.mark.parametrize("limit", ["readOnly", "sandbox"])
def test_a_narrow_key_is_offered_only_what_it_may_do(service, site, open_tab, make_key, limit):
    sandbox = create_as(site, make_key(owner="ada"), name="her-own")
    key = make_key(owner="ada", **{limit: True if limit == "readOnly" else sandbox.id})
    console = open_tab().sign_in(key)
    if limit == "readOnly":
        for title in PAGES:
            console.go_to(title)
            assert console.main.get_by_role("button").all_inner_texts() in ([], ["Newer", "Older"])
    console.show(sandbox)
    for title in console.tabs().get_by_role("link").all_inner_texts():
        console.choose_tab(title)
        assert console.page.get_by_role("alert").all_inner_texts() == [], title
    expect(console.button("Fork")).to_have_count(0)
    expect(console.button("Pause")).to_have_count(int(limit == "sandbox"))
    assert refusals(service, key) == []
