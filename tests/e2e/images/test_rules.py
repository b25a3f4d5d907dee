"""An OCI image behaves as under Docker."""

import pytest
from harness import eventually, refusal
from harness.paths import TEST_IMAGES

from .registry import OPEN


def test_commands_and_tools_have_the_images_user_folder_and_variables(service, images):
    box = service.create(image=f"{OPEN}/testbed", env={"MINE": "it's"})
    assert (
        box.sh("id -u; pwd; tool; echo $GREETING $HOME") == "0\n/testbed\ntool\nhéllo there /root"
    )
    box.call("POST", "/tools/runtime_write_file", {"path": "code", "content": "new"})
    assert box.sh("cat /testbed/code") == "new"
    assert box.sh("env -i /bin/sh -lc 'tool; echo $MINE'") == "tool\nit's"
    assert box.exec("ls -d /workspace /etc/hutch; grep user /etc/passwd").stdout == b""

    other = service.create(image=f"{OPEN}/testbed", user="app")
    other.write("/tmp/mine", "")
    [copy] = other.call("POST", "/fork", {})["sandboxes"]
    assert service.sandbox(copy["id"]).sh("stat -c %U /tmp/mine; id -G") == "app\n71 72"
    assert "no user" in refusal(service.create, image=f"{OPEN}/testbed", user="x").problem["detail"]
    assert "no Entrypoint" in str(refusal(service.create, image=f"{OPEN}/testbed", entrypoint=True))


def test_an_image_without_a_shell_runs_its_entrypoint_at_every_boot(service, images):
    box = service.create(image=f"{OPEN}/no-shell", entrypoint=True)
    for _ in range(2):
        ended = box.call("GET", "/processes/entrypoint/result")
        assert ended["stdout"] == "from the entrypoint\n"
        box.call("POST", "/pause")
        box.call("POST", "/wake", {"cold": True})


@pytest.mark.full
def test_an_image_of_100_layers_sleeps_and_wakes(service, images):
    box = service.create(image=f"{OPEN}/hundred")
    digests = box.sh("md5sum /file-*")
    assert len({line.split()[0] for line in digests.splitlines()}) == 99
    box.call("POST", "/pause")
    assert box.sh("md5sum /file-*; cat /last") == digests + "\n99"
    # As a disk, which is how a guest with little memory reads it, the image has the same bytes.
    script = "mkdir /m; mount -t erofs -o ro /dev/vda /m; cd /m; md5sum file-* | sed 's| f| /f|'"
    assert box.sh(script) == digests


@pytest.mark.parametrize("archive", ["testbed.tar", "two-tags.tar"])
def test_an_archive_with_two_tags_of_one_image_is_imported(service, cli, images, archive):
    cli("image", "import", TEST_IMAGES / "archives" / archive, "imported:1")
    assert service.create(image="imported:1").sh("pwd; tool") == "/testbed\ntool"


@pytest.mark.full
def test_a_database_runs_as_the_entrypoint_and_forks(service, images):
    box = service.create(image=f"{OPEN}/database", entrypoint=True, idlePauseSeconds=0)
    eventually(lambda: box.exec("redis-cli -p 6380 set answer 42").stdout == b"OK\n")
    [copy] = box.call("POST", "/fork", {})["sandboxes"]
    script = "redis-cli -p 6380 get answer; redis-cli -p 6380 save; stat -c %U dump.rdb"
    assert service.sandbox(copy["id"]).sh(script) == "42\nOK\nredis"
