"""A guest's text stays text, and other pages get nothing."""

import httpx
import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><b id=planted>"
RIGHT_TO_LEFT = "\u202e"
# A link, a new title, a write to the clipboard, and a letter that is repeated 2^31 times.
ESCAPES = (
    "\x1b]8;;javascript:alert(1)\x07link\x1b]8;;\x07"
    "\x1b]0;planted\x07"
    "\x1b]52;c;cGxhbnRlZA==\x07"
    "x\x1b[2147483647b"
)

# Each result is what the attempt got, or the name of its error.
ATTEMPTS = """async ([origin, token]) => {
  const attempt = (work) => Promise.resolve().then(work).catch((error) => error.name);
  const post = { method: "POST", body: '{"owner": "planted"}' };
  const headers = { Authorization: `Bearer ${token}` };
  const loaded = (element) => new Promise((resolve) => {
    element.onload = () => resolve("loaded");
    element.onerror = () => resolve("failed");
    document.body.append(element);
  });
  const make = (tag, path) => Object.assign(document.createElement(tag), { src: origin + path });
  await loaded(make("iframe", "/console/"));
  return {
    opener: window.opener,
    stored: sessionStorage.length + localStorage.length + document.cookie.length,
    referrer: document.referrer,
    read: await attempt(() => fetch(`${origin}/v1/sandboxes`, { credentials: "include" })),
    blind: await attempt(async () =>
      (await fetch(`${origin}/v1/keys`, { ...post, mode: "no-cors" })).type),
    withToken: await attempt(() => fetch(`${origin}/v1/keys`, { ...post, headers })),
    ownOrigin: await attempt(async () => (await fetch("/v1/sandboxes", { headers })).status),
    script: await loaded(make("script", "/console/main.js")),
    frame: await attempt(() => frames[0].sessionStorage.length),
  };
}"""


def assert_only_text(console, within):
    expect(within).to_contain_text(MARKUP)
    assert console.page.locator("#planted, img[src=x]").count() == 0
    assert RIGHT_TO_LEFT not in console.page.locator("body").inner_text()


def test_names_labels_files_and_output_stay_text(service, console):
    text = f"{MARKUP}{RIGHT_TO_LEFT}gpj.exe"
    sandbox = service.create(name=text, labels={"<b>": text})
    sandbox.write(text, f"{ESCAPES}{MARKUP}\n".encode())
    sandbox.sh(
        f"cat ./*exe | tee /dev/console; echo bytes >$(printf 'odd\\377'); ln -s '{text}' link",
        user="root",
    )

    console.go_to("Events")
    assert_only_text(console, console.rows("tee /dev/console").first)
    console.go_to("Sandboxes")
    assert_only_text(console, console.rows("gpj.exe").locator(".chip"))

    console.show(sandbox, "Files")
    assert_only_text(console, console.heading())
    assert_only_text(console, console.rows("link"))
    console.press("link")
    assert_only_text(console, console.dialog.get_by_label("Contents"))
    console.press("Close")
    console.press("odd\ufffd")
    expect(console.dialog.get_by_label("Contents")).to_have_text("bytes")
    console.press("Close")

    console.choose_tab("Processes")
    console.press("Output", console.rows("tee /dev/console"))
    assert_only_text(console, console.dialog.get_by_label("Output"))
    console.press("Close")

    console.choose_tab("Log")
    assert_only_text(console, console.main.get_by_label("Log"))

    console.choose_tab("Terminal")
    title = console.page.title()
    console.type("cat link")
    expect(console.screen).to_contain_text(f"linkx{MARKUP}")
    assert console.page.locator("#planted, .xterm a").count() == 0
    assert console.page.title() == title


def test_a_previews_page_reaches_neither_the_session_nor_the_api(host, site, console, sandbox):
    sandbox.sh("echo '<h1>guest</h1>' >index.html; httpd -p 127.0.0.1:8080")
    url = httpx.URL(sandbox.call("POST", "/previews", {"port": 8080})["url"])
    console.show(sandbox, "Previews")
    link = console.main.get_by_role("link", name=str(url))
    link.evaluate("(link, port) => { link.port = port }", host.reach_port(url.port))
    with console.page.context.expect_page() as opened:
        link.click()
    preview = opened.value
    expect(preview.get_by_role("heading")).to_have_text("guest")

    # It is even given the token, which it has no way to learn.
    assert preview.evaluate(ATTEMPTS, [site.origin, console.token()]) == {
        "opener": None,
        "stored": 0,
        "referrer": "",
        "read": "TypeError",
        "blind": "opaque",
        "withToken": "TypeError",
        "ownOrigin": 404,
        "script": "failed",
        "frame": "SecurityError",
    }
    assert [frame.url for frame in preview.frames if frame.url.startswith(site.origin)] == []
    keys = site.service.api.call("GET", "/v1/keys")["keys"]
    assert "planted" not in [key["owner"] for key in keys]


def test_the_api_refuses_every_other_origin(site, make_key):
    token = make_key(owner="ada")["token"]
    other_port = {"Origin": "http://127.0.0.1:1"}
    with httpx.Client(base_url=site.origin, trust_env=False) as client:
        client.headers["Authorization"] = f"Bearer {token}"
        assert client.get("/v1/info", headers={"Origin": site.origin}).status_code == 200
        for headers in (
            other_port,
            other_port | {"Sec-Fetch-Site": "same-site"},
            {"Origin": "null"},
            {"Origin": site.origin, "Sec-Fetch-Site": "cross-site"},
        ):
            for method in ("GET", "OPTIONS"):
                reply = client.request(method, "/v1/info", headers=headers)
                assert reply.status_code == 403, headers
                assert "Access-Control-Allow-Origin" not in reply.headers


@pytest.mark.full
def test_the_browser_itself_refuses_markup_and_other_hosts(console):
    # In case the console's own code should ever try.
    for script in ("document.body.innerHTML = '<b>'", "await fetch('http://127.0.0.1:1/')"):
        attempt = f"async () => {{ try {{ {script} }} catch (error) {{ return error.name }} }}"
        assert console.page.evaluate(attempt) == "TypeError"
    console.page.evaluate("0")
    logged = " ".join(console.faults)
    assert "TrustedHTML" in logged
    assert "connect-src" in logged
    console.faults.clear()


@pytest.mark.full
def test_endless_output_and_a_huge_folder_leave_the_page_working(console, sandbox):
    sandbox.sh("mkdir many; cd many; seq 5000 | xargs touch")
    console.show(sandbox, "Terminal")
    console.type("yes flood$?")
    expect(console.screen).to_contain_text("flood0")
    console.page.keyboard.press("Control+c")
    console.type("echo calm$((6 * 7))")
    expect(console.screen).to_contain_text("calm42")

    console.choose_tab("Files")
    console.follow("many")
    expect(console.main).to_contain_text("4,800 left")
