"""Pulls from a real registry, and from a front that makes it misbehave."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, eventually, refusal
from harness.api import MINIMAL
from harness.paths import TEST_IMAGES
from hutch import Hutch, PermissionDeniedError

from .registry import FRONT, OPEN, PRIVATE

SMALL = ["--cpus", "1", "--memory", "128MiB"]


@pytest.fixture
def tenants(service, host, restart_with):
    """Restarts the service with more flags, and gives SDK clients with the keys of two tenants."""

    def tenants(*flags):
        restart_with("--listen", "127.0.0.1:7447", *flags)
        url = f"http://127.0.0.1:{host.reach_port(7447)}"
        keys = [service.api.call("POST", "/v1/keys", {"owner": name}) for name in ("ann", "bob")]
        return [Hutch(url, api_key=key["token"]) for key in keys]

    return tenants


def names(client):
    return [image.name for image in client.list_images() if image.origin != "file"]


def test_run_pulls_the_image_of_an_index_and_shows_its_progress(cli, images):
    result = cli("run", "--image", f"{OPEN}/index", *SMALL, "--", "sh", "-c", "pwd; tool")
    assert result.stdout == "/testbed\ntool\n"
    assert f"pulling {OPEN}/index" in result.stderr
    assert "fetched" in result.stderr

    [image] = (
        each
        for each in json.loads(cli("image", "list", "--long", "--json").stdout)
        if each["origin"] == "pulled"
    )
    by_digest = f"{OPEN}/index@{image['digest']}"
    assert cli("image", "pull", by_digest).stdout == by_digest + "\n"


@pytest.mark.full
def test_many_creates_share_one_pull_and_images_share_their_layers(
    service, cli, images, stored_files
):
    with ThreadPoolExecutor() as pool:
        boxes = list(pool.map(lambda _: service.create(image=f"{FRONT}/x/testbed"), range(3)))
    assert [box.sh("tool") for box in boxes] == ["tool"] * 3
    first = images.take_layer_requests()
    assert len(first) == len(set(first))

    before = stored_files()
    cli("image", "pull", f"{FRONT}/x/named-user")
    again = images.take_layer_requests()
    assert len(again) == 2, "only the configuration and the image's own layer"
    assert sum("/layers/" in file for file in stored_files() - before) == 2

    # The same files, compressed by zstd, are fetched again and yet stored once.
    before = stored_files()
    cli("image", "pull", f"{OPEN}/zstd")
    assert sum("/layers/" in file for file in stored_files() - before) == 2


def test_prune_frees_what_nothing_uses_and_no_more(service, cli, images, stored_files):
    box = service.create(image=f"{OPEN}/testbed")
    cli("image", "pull", f"{OPEN}/sizes")
    cli("image", "prune")
    assert f"{OPEN}/sizes" in cli("image", "list").stdout.split()
    assert cli("image", "prune", "--all").stdout.startswith(f"deleted {OPEN}/sizes\nfreed ")

    box.call("POST", "/pause")
    cli("image", "delete", f"{OPEN}/testbed")
    cli("image", "prune")
    assert box.sh("tool") == "tool"
    box.stop()
    cli("image", "prune")
    assert stored_files() == set()


def test_a_broken_download_goes_on_where_it_was_cut(cli, images):
    cli("image", "pull", f"{FRONT}/flaky/busybox")
    ranges = [line.split()[1] for line in images.take_layer_requests()]
    assert {"bytes=300000-", "bytes=600000-"} <= set(ranges)


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        (f"{FRONT}/altered/testbed", "wrong digest"),
        (f"{FRONT}/cut/testbed", "the download was cut"),
        (f"{OPEN}/arm64", "is for linux/arm64, and Hutch runs linux/amd64"),
        (f"{OPEN}/arm64:index", "is for linux/arm64, and Hutch runs linux/amd64"),
        (f"{OPEN}/endless", "unpacks to more than"),
        (f"{OPEN}/testbed:missing", "manifest unknown"),
        (f"{PRIVATE}/private/busybox", "certificate"),
        (f"{FRONT}/elsewhere/testbed", "127.0.0.2:5002 is a closed address"),
    ],
)
def test_a_failed_pull_names_its_cause_and_leaves_nothing(
    cli, images, stored_files, reference, cause
):
    result = cli("image", "pull", reference, check=False)
    assert result.returncode == 1
    assert cause in result.stderr
    eventually(lambda: stored_files() == set())
    assert not [line for line in images.take_layer_requests() if line.startswith("/v2/x/")]


def test_dockers_login_and_roots_open_a_private_registry(cli, images, tmp_path):
    roots = tmp_path / "certs.d" / PRIVATE
    roots.mkdir(parents=True)
    (roots / "ca.crt").write_text(images.root)
    helper = tmp_path / "docker-credential-tests"
    helper.write_text("""#!/bin/sh\necho '{"Username": "ann", "Secret": "right"}'\n""")
    helper.chmod(0o755)

    def pull(config):
        (tmp_path / "config.json").write_text(json.dumps(config))
        env = {"DOCKER_CONFIG": str(tmp_path), "PATH": str(tmp_path)}
        return cli("image", "pull", f"{PRIVATE}/private/busybox", env=env, check=False)

    def login(pair):
        return {"auths": {f"https://{PRIVATE}": {"auth": base64.b64encode(pair).decode()}}}

    assert "wants a login" in pull({}).stderr
    assert 'refused the login of "ann"' in pull(login(b"ann:wrong")).stderr
    assert pull(login(b"ann:right")).returncode == 0
    assert pull({"credsStore": "tests"}).returncode == 0


def test_a_tenant_reaches_no_closed_registry(images, tenants):
    ann, _ = tenants()
    with pytest.raises(PermissionDeniedError, match="--open"):
        ann.pull_image(f"{FRONT}/x/busybox")
    assert images.take_layer_requests() == []


def test_each_tenant_has_its_own_images_and_no_layer_that_it_could_not_fetch(images, tenants):
    ann, bob = tenants("--open", "127.0.0.1")
    seen = []
    login = {"username": "ann", "password": "right", "ca_roots": images.root}
    private = ann.pull_image(
        f"{PRIVATE}/private/busybox", on_progress=lambda *both: seen.append(both), **login
    )
    assert seen[-1][0] == seen[-1][1] > 0
    assert (names(ann), names(bob)) == ([private.name], [])

    # This front names the same layers, and cannot give them.
    with pytest.raises(Exception, match="the download was cut"):
        bob.pull_image(f"{FRONT}/cut/busybox")

    bob.pull_image(f"{FRONT}/x/named-user")
    images.take_layer_requests()
    ann.pull_image(f"{FRONT}/x/named-user")
    assert len(images.take_layer_requests()) == 1, "only the configuration"
    for client in (ann, bob):
        assert client.prune_images(all=True).deleted
        assert names(client) == []


def test_docker_hubs_names_come_from_the_mirror(service, images, restart_with):
    restart_with("--registry-mirror", f"http://{OPEN}")
    box = service.create(image="docker.io/library/BusyBox")
    assert box.info()["image"] == "busybox:latest"
    service.api.call("POST", "/v1/sandboxes", MINIMAL | {"image": "busybox", "pull": False})
    slip = refusal(service.create, image="defualt")
    assert slip.code == "image_not_found"
    assert "hutch image list" in slip.problem["detail"]


def test_a_batch_job_pulls_its_image_with_no_service(service, host, images):
    job = ["env", f"HUTCH_HOME={service.home}", "hutch", "vm", "--image", f"{OPEN}/testbed"]
    result = host.run(*job, *SMALL, "--", "tool")
    assert result.stdout == "tool\n"
    assert result.stderr.startswith(f"hutch: pulling {OPEN}/testbed\n")


@pytest.mark.full
def test_a_bundle_holds_an_image_with_its_layers(service, host, cli, images):
    cli("image", "pull", f"{OPEN}/testbed")
    folder = host.make_dir()
    make = [BUILD / "static/hutch", "bundle", "--image", f"{OPEN}/testbed", "-o", folder / "job"]
    host.run("env", f"HUTCH_HOME={service.home}", *make)
    job = ["env", f"HUTCH_HOME={folder}/home", folder / "job", "vm", *SMALL, "--", "tool"]
    assert host.run(*job).stdout == "tool\n"


@pytest.mark.full
def test_the_benchmark_times_pulls_and_weighs_their_files(host, images):
    pulls = ["--pull", f"{OPEN}/busybox", "--pull", f"{OPEN}/sizes", "--only", "images"]
    flags = ["--image", "minimal", *SMALL, "--rounds", "1", "--count-rounds", "0", "--json"]
    bench = ["env", f"HUTCH_HOME={host.make_dir()}", "hutch", "bench", *pulls, *flags]
    metrics = json.loads(host.run(*bench).stdout)["metrics"]
    assert metrics["images_stored"]["mean"] > 20 << 20
    for name in ("pull_first", "pull_next", "create_first_image", "create_last_image"):
        assert len(metrics[name]["samples"]) == 1


@pytest.mark.full
def test_a_spare_of_a_replaced_image_is_not_handed_out(service, cli, images):
    cli("image", "import", TEST_IMAGES / "archives/busybox.tar", "app")
    service.create(image="app", spares=1)
    eventually(lambda: service.api.call("GET", "/v1/info")["spares"] == 1)
    cli("image", "import", TEST_IMAGES / "archives/testbed.tar", "app")
    assert service.create(image="app", spares=1).sh("tool") == "tool"
    cli("image", "delete", "app")
    eventually(lambda: service.api.call("GET", "/v1/info")["spares"] == 0)
