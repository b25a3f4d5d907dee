"""Chromium, and the console as a person sees it."""

import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect

# Playwright turns background networking off, and this leaves the browser nothing but loopback.
FLAGS = [
    "--disable-gpu",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost",
]
PAGES = ["Sandboxes", "Images", "Snapshots", "Volumes", "Events", "Keys", "Quotas"]
TABS = ["Overview", "Terminal", "Files", "Processes", "Denials", "Previews", "Events", "Log"]


def launch(playwright):
    chromium = shutil.which("chromium")
    assert chromium, "these tests need Chromium, which `./dev test` installs"
    return playwright.chromium.launch(executable_path=chromium, args=FLAGS)


class Site:
    """A service's console, at a port of the tests' own."""

    def __init__(self, service):
        self.service = service
        self._port = urlsplit(self._printed_link()).port
        self.origin = f"http://127.0.0.1:{service.host.reach_port(self._port)}"
        self.url = f"{self.origin}/console/"

    def link(self):
        """A new one from `hutch console`."""
        return self._printed_link().replace(f"http://127.0.0.1:{self._port}", self.origin)

    def _printed_link(self):
        return self.service.cli("console", "--print").stdout.strip()


class Console:
    """A browser's tab. It notes as `faults` what the console must never do."""

    def __init__(self, site, page):
        self.site = site
        self.page = page
        self.main = page.get_by_role("main")
        self.dialog = page.get_by_role("dialog")
        self.screen = page.locator(".xterm-rows")
        self.faults = []
        page.on("request", self._check_request)
        page.on("console", self._check_message)
        page.on("pageerror", lambda error: self.faults.append(f"threw {error.stack}"))
        page.on("dialog", lambda dialog: self.faults.append(f"ran alert({dialog.message})"))

    def sign_in(self, key=None):
        """As the administrator, unless a key is given."""
        if key:
            self.page.goto(self.site.url)
            self.page.get_by_label("API key").fill(key["token"])
            self.press("Sign in")
        else:
            self.page.goto(self.site.link())
        expect(self.button("Sign out")).to_be_visible()
        return self

    def token(self):
        return self.page.evaluate("sessionStorage.getItem('hutch.token')")

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, name, within=None):
        self.button(name, within).click()

    def follow(self, name, within=None):
        (within or self.main).get_by_role("link", name=name, exact=True).click()

    def go_to(self, title):
        self.follow(title, self.page.get_by_role("navigation", name="Main"))
        expect(self.heading()).to_have_text(title)
        self.settle()

    def show(self, sandbox, tab="Overview"):
        self.page.goto(f"{self.site.url}#/sandboxes/{sandbox.id}/{tab.lower()}")
        self._await_tab(tab)

    def choose_tab(self, title):
        self.follow(title, self.tabs())
        self._await_tab(title)

    def tabs(self):
        return self.page.get_by_role("navigation", name="Sandbox", exact=True)

    def heading(self):
        return self.main.get_by_role("heading", level=1)

    def state(self):
        return self.page.locator(".page-head .badge")

    def rows(self, text=None):
        return self.main.locator("tbody tr").filter(has_text=text)

    def fill(self, fields):
        for label, value in fields.items():
            self.dialog.get_by_label(label, exact=True).fill(str(value))

    def submit(self, verb, fields=None):
        """Fills in the open dialog, and waits until it has done its work."""
        self.fill(fields or {})
        self.press(verb, self.dialog)
        waiting = self.dialog.filter(has=self.button(verb))
        expect(waiting.filter(has_not=self.page.get_by_role("alert"))).to_have_count(0)
        assert self.dialog.get_by_role("alert").all_inner_texts() == []

    def type(self, line):
        expect(self.page.locator(".terminal-bar")).to_contain_text("Connected")
        self.page.keyboard.type(line + "\n")

    def settle(self):
        expect(self.page.locator(".loading")).to_have_count(0)

    def _await_tab(self, title):
        expect(self.tabs().locator("[aria-current=page]")).to_have_text(title)
        self.settle()

    def _check_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.site.origin + "/"):
            self.faults.append(f"asked for {request.url}")

    def _check_message(self, message):
        # That is how Chromium logs each refusal by the API. A breach of the page's Content Security
        # Policy is another error.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(f"logged {message.text}")
