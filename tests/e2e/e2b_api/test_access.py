"""Who can reach what through the E2B front end."""

import json
import ssl

import httpx
import pytest
from e2b import AuthenticationException, Sandbox, SandboxException
from network.certificates import Authority

from .front_end import SIZE, new_key


def test_it_is_off_until_it_is_asked_for_and_then_stays_on(make_service, host):
    service = make_service()
    port = int(host.read(service.home / "e2b.port"))
    url = f"http://127.0.0.1:{host.reach_port(port)}/v2/sandboxes"
    assert "hutch e2b env" in httpx.get(url, trust_env=False).json()["message"]
    assert httpx.get(url, trust_env=False).status_code == 403
    printed = service.cli("e2b", "env").stdout
    assert f"export E2B_API_URL='http://127.0.0.1:{port}'" in printed.splitlines()
    service.restart()
    assert httpx.get(url, trust_env=False).status_code == 401
    assert service.cli("e2b", "env").stdout == printed


def test_under_a_domain_it_serves_https_and_goes_by_the_host_name(restart_with, service, host):
    authority, pem = Authority(), host.make_dir() / "server.pem"
    host.write(pem, authority.issue("*.boxes.test"))
    site = ["--e2b-domain", "boxes.test", "--e2b-cert", pem, "--e2b-key", pem]
    restart_with("--e2b-listen", "127.0.0.1:7443", *site)
    printed = json.loads(service.cli("e2b", "env", "--json").stdout)
    assert printed["E2B_API_URL"] == "https://api.boxes.test:7443"
    url = f"https://127.0.0.1:{host.reach_port(7443)}"
    trust = ssl.create_default_context(cadata=authority.root)

    def call(name, method, path, headers, **options):
        with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=None) as client:
            options |= {"headers": headers | {"Host": name}, "extensions": {"sni_hostname": name}}
            return client.request(method, path, **options)

    body = {"templateID": "base", "cpuCount": 1, "memoryMB": 1024}
    key = {"X-API-Key": printed["E2B_API_KEY"]}
    made = call("api.boxes.test", "POST", "/v2/sandboxes", key, json=body).json()
    assert made["domain"] == "boxes.test:7443"
    token = {"X-Access-Token": made["envdAccessToken"]}
    assert call(f"49983-{made['sandboxID']}.boxes.test", "GET", "/health", token).is_success
    closed = call(f"80-{made['sandboxID']}.boxes.test", "GET", "/v2/sandboxes", key)
    assert "port is not open" in closed.text


def test_one_sandboxs_token_opens_nothing_of_anothers(web, box):
    other = Sandbox.create(**SIZE)
    for each in (box, other):
        each.files.write("name", each.sandbox_id)

    def read(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return web.get("/files", params={"path": "name"}, headers=named)

    token = box._envd_access_token
    assert read(X_Access_Token=token).text == box.sandbox_id
    refused = [
        read(E2b_Sandbox_Id=other.sandbox_id),
        read(E2b_Sandbox_Id=other.sandbox_id, X_Access_Token=token),
        read(Host=other.get_host(49983), X_Access_Token=token),
        read(X_Access_Token=token.replace(box.sandbox_id, other.sandbox_id)),
        read(X_Access_Token=box.traffic_access_token),
        web.get("/v2/sandboxes", headers={"X-API-Key": token}),
        web.post("/execute", headers={"E2B-Traffic-Access-Token": box.traffic_access_token}),
    ]
    assert [response.status_code for response in refused] == [401] * len(refused)


def test_a_signed_url_opens_one_file_one_way_for_a_time(web, box):
    other = Sandbox.create(**SIZE)
    other.files.write("a b", "the other's")
    assert web.post(box.upload_url("a b"), files={"file": b"sent"}).is_success
    url = box.download_url("a b", use_signature_expiration=1000)
    assert (web.get(url).text, web.get(other.download_url("a b")).text) == ("sent", "the other's")
    refused = [
        web.post(url, content=b"changed"),
        web.get(url.replace("a%20b", ".profile")),
        web.get(url + "&username=root"),
        web.get(url, headers={"E2b-Sandbox-Id": other.sandbox_id}),
        web.get(box.download_url("a b", use_signature_expiration=-1000)),
    ]
    assert [response.status_code for response in refused] == [401] * len(refused)


def test_tenants_are_apart_and_a_revoked_key_takes_its_tokens_along(service, web, box):
    key_id, key = new_key(service, "e2b-ann")
    own = Sandbox.create(api_key=key, **SIZE)
    snapshot = box.create_snapshot()
    assert service.sandbox(own.sandbox_id).info()["owner"] == "e2b-ann"
    assert [info.sandbox_id for info in Sandbox.list(api_key=key).next_items()] == [own.sandbox_id]
    assert not Sandbox.kill(box.sandbox_id, api_key=key)
    assert not Sandbox.kill(own.sandbox_id)
    with pytest.raises(SandboxException, match="not found"):
        Sandbox.create(snapshot.snapshot_id, api_key=key)
    assert not Sandbox.delete_snapshot(snapshot.snapshot_id, api_key=key)
    assert Sandbox.delete_snapshot(snapshot.snapshot_id)

    url = own.download_url(".profile")
    assert web.get(url).is_success
    service.cli("key", "revoke", key_id)
    assert web.get(url).status_code == 401
    with pytest.raises(AuthenticationException):
        own.files.read(".profile")


def test_the_ports_of_hutchs_own_sandboxes_stay_private(service, web, box):
    native = service.create()
    native.sh("httpd -p 8000 -h /etc")
    host = box.get_host(8000).replace(box.sandbox_id, native.id)
    assert "was not found" in json.loads(web.get("/passwd", headers={"Host": host}).text)["message"]
