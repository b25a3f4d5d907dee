"""What the tests do in a guest, and ask about it."""

from harness import eventually

# Only ends the wait for an answer that will never come. A denial must not need it.
CURL = "curl --silent --show-error --max-time 200"
TIMED_OUT = 28
WITH_TOKEN = f'{CURL} -H "Authorization: Bearer $TOKEN"'


def create(service, tenant, **fields):
    return service.sandbox(
        tenant.post("/v1/sandboxes", json=fields).raise_for_status().json()["id"]
    )


def fetch(sandbox, url):
    """By busybox. The page, or None."""
    result = sandbox.exec(["wget", "-qO-", url])
    return result.stdout.decode() if result.status == 0 else None


def change(sandbox, **settings):
    return sandbox.call("PATCH", "/network", settings)


def denials(sandbox):
    return sandbox.call("GET", "/network/denials")["denials"]


def hold_connection(sandbox, address):
    """Starts a client of the echo service that waits for more."""
    command = f"mkfifo $$; (echo open; cat $$) | (nc {address} 7 >echoed; touch ended; : >$$)"
    sandbox.sh("rm -f echoed ended")
    sandbox.call("POST", "/processes", {"command": command})
    eventually(lambda: sandbox.exec("cat echoed").stdout == b"open\n")


def connection_has_ended(sandbox):
    return sandbox.exec("test -e ended").status == 0
