import pytest
from harness.waiting import TIMEOUT
from playwright.sync_api import expect, sync_playwright

from .browser import Console, Site, launch


# Playwright runs an event loop in this thread, so it must end before other tests start one.
@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright, launch(playwright) as browser:
        yield browser


@pytest.fixture(scope="package")
def shared_site(shared_service):
    shared_service.revive()
    return Site(shared_service)


@pytest.fixture
def site(shared_site, service):
    return shared_site


@pytest.fixture
def open_tab(browser, site):
    """Opens a browser with a profile of its own. The options are those of a Playwright context.

    The test fails if the console throws, breaks its own policy, or loads anything from elsewhere.
    """
    opened = []

    def open_one(site=site, **options):
        context = browser.new_context(**options)
        context.set_default_timeout(TIMEOUT * 1000)
        opened.append(Console(site, context.new_page()))
        return opened[-1]

    yield open_one
    for console in opened:
        console.page.context.close()
    assert [fault for console in opened for fault in console.faults] == []


@pytest.fixture
def console(open_tab):
    """Signed in as the administrator."""
    return open_tab().sign_in()


@pytest.fixture
def make_key(service):
    """Takes the fields of the request. The keys are revoked afterwards."""
    keys = []

    def make(**fields):
        keys.append(service.api.call("POST", "/v1/keys", fields))
        return keys[-1]

    yield make
    for key in keys:
        service.api.delete(f"/v1/keys/{key['id']}")


@pytest.fixture
def tidy(service):
    """Afterwards deletes the snapshots and volumes that the test made."""

    def paths():
        return {
            f"/v1/{kind}/{entry['id']}"
            for kind in ("snapshots", "volumes")
            for entry in service.api.call("GET", f"/v1/{kind}")[kind]
        }

    sandboxes, earlier = service.sandbox_ids(), paths()
    yield
    service.stop_sandboxes(keep=sandboxes)
    for path in paths() - earlier:
        service.api.call("DELETE", path)
