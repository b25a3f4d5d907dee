"""Templates, built through E2B's published Python SDK."""

import functools
from concurrent.futures import ThreadPoolExecutor

import pytest
from e2b import BuildException, Sandbox, Template, wait_for_file
from harness.paths import TEST_IMAGES

from .front_end import PATIENT, SIZE, sh


@pytest.fixture(autouse=True)
def remove_templates(service, variables):
    yield
    for template in Template.list().next_items():
        assert Template.delete(template.template_id)
    service.cli("image", "prune")


def build(template, name, **options):
    """Returns the log."""
    log = []
    Template.build(template, name, on_build_logs=log.append, **SIZE | options)
    return "\n".join(entry.message for entry in log)


def test_the_steps_are_done_and_its_start_command_is_running(tmp_path):
    (tmp_path / "src/deep").mkdir(parents=True)
    (tmp_path / "src/deep/note").write_text("copied\n")
    (tmp_path / "it's $(a).sh").write_text("#!/bin/sh\necho $GREETING from $USER\n")
    template = (
        Template(file_context_path=tmp_path)
        .from_base_image()
        .set_user("app")
        .set_workdir("/srv/app")
        .set_envs({"GREETING": "hello $(id)", "PATH": "/srv/app/bin:$PATH"})
        .copy("src", ".")
        .copy("it's $(a).sh", "bin/greet", mode=0o755)
        .run_cmd("greet >greeting")
        .run_cmd("touch /etc/by-root", user="root")
        .set_start_cmd("touch /dev/shm/up; sleep 1000", wait_for_file("/dev/shm/up"))
    )
    build(template, "App")
    box = Sandbox.create("app")
    said = sh(box, "cat greeting deep/note; greet; stat -c %U . deep/note; pgrep -c sleep")
    greeting = "hello $(id) from app"
    assert said.splitlines() == [greeting, "copied", greeting, "app", "app", "1"]
    assert box.files.write("/srv/new", "").path and box.files.get_info("/srv/new").owner == "app"

    larger = Sandbox.create("app", memory_mb=1536, **PATIENT)
    assert (
        sh(larger, "pgrep -c sleep; awk '/MemTotal/ {print ($2 > 2^20)}' /proc/meminfo") == "1\n1"
    )


@pytest.mark.full
def test_many_builds_of_one_recipe_run_it_once_and_a_change_reuses_the_steps_before_it():
    def recipe(last):
        return Template().from_template("base").run_cmd("echo first-$RANDOM | tee id").run_cmd(last)

    with ThreadPoolExecutor(4) as pool:
        logs = list(pool.map(functools.partial(build, name="shared"), [recipe("true")] * 4))
    assert sum("CACHED" not in log for log in logs) == 1
    made = Sandbox.create("shared").files.read("id")
    assert "CACHED [1/2]" in build(recipe("touch more"), "shared:next")
    assert sh(Sandbox.create("shared:next"), "cat id more") == made.strip()
    assert not Sandbox.create("shared").files.exists("more")

    Template.assign_tags("shared:next", "default")
    assert Sandbox.create("shared").files.exists("more")
    Template.remove_tags("shared", "next")
    assert [tag.tag for tag in Template.get_tags("shared")] == ["default"]
    assert Template.get_info("shared").names == ["shared"]
    assert len(Template.list_builds("shared").next_items()) == 2


def test_a_create_waits_for_the_build_under_way():
    slow = Template().from_base_image().run_cmd("sleep 2; touch built")
    Template.build_in_background(slow, "awaited", **SIZE)
    assert Sandbox.create("awaited", **PATIENT).files.exists("built")


@pytest.mark.parametrize(
    ("finish", "message"),
    [
        (lambda base: base.run_cmd("exit 3"), "'exit 3': exit status 3"),
        (lambda base: base.set_start_cmd("echo broken >&2; false", "false"), "start.*broken"),
    ],
)
def test_a_failed_build_says_why_and_leaves_nothing(service, finish, message):
    before = service.sandbox_ids()
    with pytest.raises(BuildException, match=message):
        build(finish(Template().from_base_image()), "broken")
    assert (Template.exists("broken"), service.sandbox_ids()) == (False, before)


@pytest.mark.full
def test_an_image_gets_the_user_and_a_template_can_start_from_another(service):
    service.cli("image", "import", TEST_IMAGES / "archives/docker-base.tar", "plain", timeout=900)
    build(Template().from_dockerfile("FROM plain\nRUN whoami >/built-by\n"), "parent")
    child = Template().from_template("parent").run_cmd("sudo whoami >>~/by; cat /built-by >>~/by")
    build(child, "child", memory_mb=512)
    box = Sandbox.create("child")
    assert (sh(box, "whoami; cat by"), box.get_info().memory_mb) == ("user\nroot\nroot", 512)
    service.cli("image", "delete", "plain")
