"""Looking wakes nothing, however many sandboxes there are."""

import time

import pytest
from playwright.sync_api import expect

from .browser import TABS, Site

MANY = 10_000

# A service takes in each sandbox's folder that its database lacks.
COPY_FOLDER = """
import pathlib, secrets, sys
original, count = pathlib.Path(sys.argv[1]), int(sys.argv[2])
manifest = (original / "manifest").read_bytes()
for _ in range(count):
    copy = original.with_name(original.name[0] + secrets.token_hex(8))
    copy.mkdir(0o700)
    (copy / "manifest").write_bytes(manifest)
"""


def look_at_every_tab(console):
    for title in TABS:
        console.choose_tab(title)
        assert console.page.get_by_role("alert").all_inner_texts() == [], title
        if title in ("Terminal", "Files", "Processes"):
            expect(console.button("Wake it")).to_be_visible()


def wakes(service, **filters):
    return service.api.call("GET", "/v1/events", type="woke", **filters)["events"]


def test_no_tab_wakes_a_paused_sandbox(service, console, sandbox):
    console.show(sandbox)
    console.press("Pause")
    expect(console.state()).to_have_text("paused")
    look_at_every_tab(console)
    assert (sandbox.info()["state"], wakes(service, sandbox=sandbox.id)) == ("paused", [])

    console.choose_tab("Files")
    console.press("Wake it")
    expect(console.button("Upload")).to_be_visible()
    assert len(wakes(service, sandbox=sandbox.id)) == 1


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_ten_thousand_sandboxes_are_paged(host, make_service, open_tab):
    service = make_service(prefix=["prlimit", "--nofile=65536"])
    first = service.create(name="first", labels={"kind": "rare"})
    first.call("POST", "/pause")
    service.stop()
    folder = service.home / "sandboxes" / first.id
    host.run("/usr/bin/python3", "-c", COPY_FOLDER, folder, MANY - 1)
    service.start()
    try:
        browse_many(service, open_tab(Site(service)))
    finally:
        # The fixture would stop the sandboxes one by one.
        service.stop()
        host.run("rm", "-r", service.home)


def browse_many(service, console):
    def timed(what, action, condition):
        """`pytest -s` shows the figure."""
        began = time.monotonic()
        action()
        condition()
        print(f"{what}: {time.monotonic() - began:.2f} s")

    replies = []
    console.page.on("requestfinished", lambda request: replies.append(request))
    full_page = console.rows().nth(49).wait_for
    timed("sign in, and the first page", console.sign_in, full_page)
    expect(console.main.get_by_role("figure", name="Running")).to_contain_text("0 of 10,000")
    expect(console.rows()).to_have_count(50)

    def names():
        return console.rows().locator("td:first-child").all_inner_texts()

    newest = names()
    second_page = console.rows(newest[0]).wait_for
    timed("the next page", lambda: console.press("Older"), lambda: second_page(state="detached"))
    full_page()
    assert len({*newest, *names()}) == 100
    console.press("Newer")
    expect(console.rows().locator("td:first-child")).to_have_text(newest)

    search = console.main.get_by_role("searchbox", name="Find")
    search.fill("kind=rare")
    timed("a search by label", lambda: search.press("Enter"), console.rows("first").wait_for)
    expect(console.rows()).to_have_count(1)
    timed("its page", lambda: console.follow("first"), console.button("Settings").wait_for)
    look_at_every_tab(console)

    assert wakes(service) == []
    assert service.api.call("GET", "/v1/stats")["now"]["running"] == 0
    assert max(request.sizes()["responseBodySize"] for request in replies) < 200_000
    for path in ("/v1/sandboxes?", "/v1/stats?"):
        times = sorted(each.timing["responseEnd"] for each in replies if path in each.url)
        print(f"{path} {times[len(times) // 2]:.0f} ms at the median, {times[-1]:.0f} at most")
