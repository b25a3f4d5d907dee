"""Tickets, sessions and keys."""

import signal
import stat
from pathlib import Path

import httpx
import pytest
from harness import free_port
from playwright.sync_api import expect

from .browser import Site


def ask(site, token, method="GET", path="/v1/info"):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.request(method, site.origin + path, headers=headers, trust_env=False)


def new_ticket(site):
    return site.link().partition("#ticket=")[2]


def test_a_link_signs_in_once_and_signing_out_ends_the_session(site, open_tab):
    link = site.link()
    console = open_tab()
    console.page.goto(link)
    expect(console.heading()).to_have_text("Sandboxes")
    assert console.page.url == site.url
    assert console.page.context.cookies() == []
    assert console.page.evaluate("localStorage.length") == 0
    console.page.reload()
    expect(console.heading()).to_have_text("Sandboxes")

    token = console.token()
    assert ask(site, token).json()["owner"] == "admin"
    console.press("Sign out")
    expect(console.heading()).to_contain_text("Sign in")
    assert (console.token(), ask(site, token).status_code) == (None, 401)

    console.page.goto(link)
    expect(console.page.get_by_role("alert")).to_contain_text("That link has been used")
    console.page.get_by_label("API key").fill("hutch_guess")
    console.press("Sign in")
    expect(console.page.get_by_role("alert")).to_contain_text("That key is not valid")


def test_a_ticket_only_signs_in_and_nothing_renews_itself(site):
    assert ask(site, None).status_code == 401
    assert ask(site, None, "POST", "/v1/console/tickets").status_code == 401
    assert ask(site, new_ticket(site), "POST", "/v1/console/tickets").status_code == 403

    ticket = new_ticket(site)
    assert ask(site, ticket).status_code == 401
    session = ask(site, ticket, "POST", "/v1/console/session").json()["token"]
    assert ask(site, ticket, "POST", "/v1/console/session").status_code == 401
    for path in ("/v1/console/tickets", "/v1/console/session"):
        assert ask(site, session, "POST", path).status_code == 403
    assert ask(site, session).status_code == 200


def test_a_key_is_made_and_revoked_and_its_session_dies_with_it(site, console, open_tab):
    console.go_to("Keys")
    console.press("New key")
    console.submit("Create", {"Tenant": "leaver"})
    key = {"token": console.dialog.locator(".secret").inner_text()}
    console.press("Close")
    ticket = ask(site, key["token"], "POST", "/v1/console/tickets").json()["ticket"]

    theirs = open_tab().sign_in(key)
    session = theirs.token()
    assert key["token"] not in theirs.page.evaluate("JSON.stringify(sessionStorage)")

    row = console.rows(ask(site, session).json()["key"]["id"])
    console.press("Revoke", row)
    assert ask(site, session).json()["owner"] == "leaver"
    console.submit("Revoke")
    expect(row).to_have_count(0)
    assert ask(site, session).status_code == 401
    assert ask(site, ticket, "POST", "/v1/console/session").status_code == 401
    expect(theirs.page.get_by_role("alert")).to_contain_text("its key was revoked")


@pytest.mark.full
def test_the_command_hands_a_browser_its_link_in_a_private_file(host, make_service, browser):
    port = free_port()
    service = make_service("--console-listen", f"127.0.0.1:{port}")
    host.reach_port(port, port)
    link, argument = service.cli("console", env={"BROWSER": "echo"}).stdout.splitlines()
    assert link.startswith(f"http://127.0.0.1:{port}/console/#ticket=")
    file = Path(argument)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with browser.new_page() as page:
        page.goto(file.as_uri(), wait_until="commit")
        expect(page.get_by_role("heading", level=1)).to_have_text("Sandboxes")


@pytest.mark.full
def test_an_open_console_says_what_to_do_while_its_service_is_away(make_service, open_tab):
    service = make_service()
    site = Site(service)
    console = open_tab(site).sign_in()
    expect(console.main).to_contain_text("No sandboxes here")
    alert = console.page.get_by_role("alert").last

    service.stop(signal.SIGUSR2)
    expect(alert).to_contain_text("Check your connection, and that it is running")
    service.start()
    expect(alert).to_contain_text("The console is off: hutch console opens it")
    assert ask(site, None, path="/console/").status_code == 403

    console.sign_in()
    expect(console.main).to_contain_text("No sandboxes here")
    expect(alert).to_have_count(0)
