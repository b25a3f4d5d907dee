"""Every page fits a wide and a narrow screen. The screenshots go to build/console-screenshots/."""

import pytest
from harness import BUILD
from playwright.sync_api import expect

from .browser import PAGES, TABS

SCREENS = {
    "wide": {"viewport": {"width": 1280, "height": 800}},
    "narrow": {"viewport": {"width": 390, "height": 844}, "color_scheme": "dark"},
}
# Of the page, and of each table.
OVERFLOW = """() => Math.max(...[...document.querySelectorAll("html, .table, dialog")]
  .map((each) => each.scrollWidth - each.clientWidth))"""


@pytest.fixture
def lived_in(service, make_key, tidy):
    """A sandbox with something in each tab, among other things."""
    make_key(owner="ada", expiresInSeconds=86400)
    make_key(owner="research", readOnly=True)
    service.api.call("PATCH", "/v1/quotas/ada", {"sandboxes": 20, "monthlySpending": 50})
    service.api.call("POST", "/v1/volumes", {"name": "datasets", "size": "256MiB"})
    service.create(name="n" * 100, labels={"long": "value " * 30}).call("POST", "/pause")
    sandbox = service.create(
        name="checkout-fix",
        labels={"team": "web", "branch": "fix/rounding"},
        network={"mode": "allow-list", "allow": ["one.test:443"]},
        volumes=[{"volume": "datasets", "path": "/data"}],
        idlePauseSeconds=0,
    )
    sandbox.sh(
        "mkdir src; seq 1000 >README.md; ln -s src current; dmesg >/dev/console", user="root"
    )
    sandbox.exec("wget http://other.test/")
    sandbox.call("POST", "/processes", {"command": "httpd -f -p 8080"})
    sandbox.call("POST", "/previews", {"port": 8080})
    sandbox.call("POST", "/snapshots", {"name": "dependencies-installed"})
    yield sandbox
    service.api.call("PATCH", "/v1/quotas/ada", {"sandboxes": "none", "monthlySpending": "none"})


@pytest.mark.full
@pytest.mark.parametrize("screen", SCREENS)
def test_every_page_fits(open_tab, lived_in, screen):
    console = open_tab(**SCREENS[screen])
    too_wide = []

    def look(name):
        console.settle()
        console.page.screenshot(path=BUILD / f"console-screenshots/{screen}-{name.lower()}.png")
        if console.page.evaluate(OVERFLOW) > 0:
            too_wide.append(name)

    console.page.goto(console.site.url)
    look("sign-in")
    console.sign_in()
    console.press("New sandbox")
    console.dialog.get_by_text("More settings").click()
    look("create")
    console.press("Cancel")
    console.show(lived_in)
    for title in TABS:
        console.choose_tab(title)
        if title == "Terminal":
            console.type("ls -l --color / && echo done$?")
            expect(console.screen).to_contain_text("done0")
        look(f"sandbox-{title}")
    console.press("Stop")
    look("stop")
    console.press("Cancel")
    for title in PAGES:
        console.go_to(title)
        look(title)
    assert too_wide == []
