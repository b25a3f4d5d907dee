"""Docker inside a sandbox of the `docker` image."""

import httpx
import pytest
from harness import eventually
from harness.images import prebuilt_image
from harness.paths import TEST_IMAGES

from .registry import OPEN

SHAPE = {"image": "docker", "cpus": 1, "memory": "1GiB", "idlePauseSeconds": 0}
PATIENT = {"timeoutSeconds": 600}
# As a guest reaches the host's loopback, and so the registry.
OUTSIDE = "http://192.0.0.1:5000/v2/"

COMPOSE = """
services:
  web:
    build: .
    ports: ["8081:80"]
  client:
    image: busybox
    command: sleep 1000
    depends_on: [web]
"""


@pytest.fixture(scope="module")
def docker_image(shared_service):
    with prebuilt_image(shared_service, "docker"):
        yield


def start(service, **fields):
    box = service.create(**SHAPE, **fields)
    box.write("busybox.tar", (TEST_IMAGES / "archives/busybox.tar").read_bytes())
    box.sh("docker load --input busybox.tar", **PATIENT)
    return box


def test_a_container_serves_its_port_under_the_policy_across_a_pause_and_a_fork(
    service, registries, docker_image
):
    box = start(service)
    assert box.sh("docker info --format '{{.Driver}}'", **PATIENT) == "overlay2"
    serve = "sh -c 'echo hello >index.html; exec httpd -f'"
    box.sh(
        f"docker run --detach --name web --publish 8080:80 --memory 64m busybox {serve}", **PATIENT
    )
    eventually(lambda: box.exec("curl -s localhost:8080").stdout == b"hello\n")

    reach_out = f"docker exec web wget -qO- {OUTSIDE}"
    assert box.exec(reach_out, **PATIENT).status != 0
    box.call("PATCH", "/network", {"allow": ["127.0.0.1:5000"]})
    box.call("POST", "/pause")
    [copy] = box.call("POST", "/fork", {})["sandboxes"]
    copy = service.sandbox(copy["id"])
    assert copy.sh(reach_out, **PATIENT) == "{}"
    assert copy.sh("curl -s localhost:8080") == box.sh("curl -s localhost:8080") == "hello"


@pytest.mark.full
def test_compose_builds_and_connects_its_services(service, docker_image):
    box = start(service)
    box.write("Dockerfile", 'FROM busybox\nRUN echo built >/index.html\nCMD ["httpd", "-f"]\n')
    box.write("compose.yaml", COMPOSE)
    box.sh("docker build --tag built . && docker compose up --detach", **PATIENT)
    assert box.sh("docker compose exec -T client wget -qO- http://web/", **PATIENT) == "built"
    preview = httpx.URL(box.call("POST", "/previews", {"port": 8081})["url"])
    local = f"http://127.0.0.1:{service.host.reach_port(preview.port)}{preview.path}"
    assert httpx.get(local, headers={"Host": preview.netloc.decode()}, timeout=60).text == "built\n"

    box.call("POST", "/pause")
    box.call("POST", "/wake", {"cold": True})
    eventually(lambda: box.exec("docker run --rm built cat /index.html", **PATIENT).status == 0)


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_the_image_is_built_when_it_is_first_asked_for(make_service, registries):
    """There is no way to Debian's archive here, so its base has the recipe's packages already."""
    service = make_service("--registry-mirror", f"http://{OPEN}")
    service.cli(
        "image",
        "import",
        TEST_IMAGES / "archives/docker-base.tar",
        "debian:trixie-slim",
        timeout=1800,
    )
    shape = ["--image", "docker", "--cpus", "1", "--memory", "1GiB"]
    result = service.cli("run", *shape, "--", "docker", "ps", timeout=3600)
    assert "building the image docker, once" in result.stderr
    assert result.stdout.startswith("CONTAINER ID")
