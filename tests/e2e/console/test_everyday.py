"""A person's jobs."""

import random
import re

import pytest
from harness import eventually
from images.registry import OPEN
from playwright.sync_api import expect

SHAPE = {"Image": "minimal", "vCPUs": 1, "Memory": "256MiB"}


def upload(console, name, content):
    with console.page.expect_file_chooser() as chooser:
        console.press("Upload")
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})


def test_create_type_upload_find_a_denial_fork_and_stop(service, console):
    console.press("New sandbox")
    console.dialog.get_by_text("More settings").click()
    console.dialog.get_by_label("It can reach").select_option("Only what is allowed")
    console.submit("Create", SHAPE | {"Name": "work", "Labels": "team=web", "Allow": "one.test"})
    expect(console.heading()).to_have_text("work")
    sandbox = service.sandbox("work")
    assert sandbox.info()["labels"] == {"team": "web"}

    console.choose_tab("Terminal")
    console.type("kept=$((6 * 7)); tty; wget http://other.test/")
    expect(console.screen).to_contain_text(re.compile("/dev/pts/.*bad address"))

    console.choose_tab("Files")
    content = random.Random(1).randbytes(100_000)
    upload(console, "dätä & more.bin", content)
    expect(console.rows("dätä & more.bin")).to_contain_text("97.7 KiB")
    assert sandbox.read("dätä & more.bin") == content

    console.choose_tab("Denials")
    expect(console.rows("other.test").first).to_contain_text("not on the allow-list")

    console.choose_tab("Terminal")
    console.type("echo same shell $kept")
    expect(console.screen).to_contain_text("same shell 42")

    console.press("Fork")
    console.submit("Fork")
    console.page.locator(".toasts").get_by_role("link").click()
    expect(console.main).to_contain_text("Forked from")
    copy = service.sandbox(console.heading().inner_text())
    assert copy.read("dätä & more.bin") == content

    console.press("Stop")
    expect(console.dialog).to_contain_text("cannot be undone")
    console.press("Cancel")
    assert copy.info()["state"] == "running"
    console.press("Stop")
    console.submit("Stop")
    expect(console.rows("team=web")).to_have_count(1)
    assert copy.id not in service.sandbox_ids()


@pytest.mark.full
def test_the_fleet_and_its_plots_are_live(service, console):
    sandbox = service.create(name="busy")
    expect(console.rows("busy")).to_contain_text("running")
    sandbox.call("POST", "/processes", {"command": "while :; do :; done"})
    for title in ("CPU", "Memory", "Cost"):
        figure = console.main.get_by_role("figure", name=title)
        expect(figure.locator("strong")).to_have_text(re.compile("[1-9]"))
        expect(figure.locator("polyline")).to_have_attribute("points", re.compile(" "))
    console.press("Pause", console.rows("busy"))
    expect(console.rows("busy")).to_contain_text("paused")
    sandbox.stop()
    expect(console.rows("busy")).to_have_count(0)


@pytest.mark.full
def test_the_terminal_resizes_interrupts_and_outlasts_a_pause(console, sandbox):
    console.show(sandbox, "Terminal")
    console.type("kept=yes; tty >terminal; echo asleep$?; sleep 1000")
    expect(console.screen).to_contain_text("asleep0")
    eventually(lambda: "sleep 1000" in sandbox.sh("ps"))
    console.page.keyboard.press("Control+c")
    console.type("echo status $?")
    expect(console.screen).to_contain_text("status 130")

    def columns():
        return int(sandbox.sh("stty -F $(cat terminal) size").split()[1])

    assert columns() > 100
    console.page.set_viewport_size({"width": 500, "height": 700})
    eventually(lambda: columns() < 70)

    console.press("Pause")
    console.press("Wake it")
    console.type("echo kept: $kept")
    expect(console.screen).to_contain_text("kept: yes")
    console.type("exit 3")
    expect(console.main).to_contain_text("ended with the status 3")
    console.press("New shell")
    console.type("echo kept: ${kept:-no}")
    expect(console.screen).to_contain_text("kept: no")


@pytest.mark.full
def test_a_quiet_terminal_lets_its_sandbox_pause(service, console):
    sandbox = service.create(idlePauseSeconds=0)
    console.show(sandbox, "Terminal")
    console.type("echo $((6 * 7))")
    expect(console.screen).to_contain_text("42")
    sandbox.call("PATCH", "", {"idlePauseSeconds": 2})
    expect(console.state()).to_have_text("paused")


@pytest.mark.full
def test_a_crash_says_why_and_what_to_do(host, console, sandbox):
    sandbox.sh("echo kept >note; sync")
    console.show(sandbox, "Files")
    expect(console.rows("note")).to_be_visible()
    host.run("kill", "-KILL", sandbox.monitor_pid())
    expect(console.state()).to_have_text("crashed")
    expect(console.main).to_contain_text(sandbox.info()["reason"].replace("`", ""))
    console.press("Wake it")
    expect(console.rows("note")).to_be_visible()


@pytest.mark.full
def test_files_are_read_replaced_downloaded_and_deleted(console, sandbox):
    console.show(sandbox, "Files")
    console.press("New folder")
    console.submit("Create", {"Name": "notes"})
    console.follow("notes")
    expect(console.main).to_contain_text("This folder is empty")
    upload(console, "note", b"first")
    console.press("note")
    expect(console.dialog).to_contain_text("first")
    console.press("Close")

    upload(console, "note", b"the second")
    expect(console.dialog).to_contain_text("already has note")
    assert sandbox.read("notes/note") == b"first"
    console.submit("Replace")
    expect(console.rows("note")).to_contain_text("10 B")
    with console.page.expect_download() as download:
        console.press("Download")
    assert download.value.path().read_bytes() == b"the second"

    console.press("Delete")
    console.submit("Delete")
    expect(console.main).to_contain_text("This folder is empty")
    assert sandbox.sh("ls notes") == ""


@pytest.mark.full
def test_processes_previews_settings_and_events(console, sandbox):
    sandbox.call("POST", "/processes", {"command": "echo at work$?; sleep 1000"})
    console.show(sandbox, "Processes")
    console.press("Output", console.rows("sleep 1000"))
    expect(console.dialog).to_contain_text("at work0")
    console.press("Close")
    console.press("Kill")
    console.submit("Kill")
    expect(console.rows("sleep 1000").filter(has_text="running")).to_have_count(0)

    console.choose_tab("Previews")
    console.press("New preview")
    console.submit("Create", {"Port": 8080})
    [preview] = sandbox.call("GET", "/previews")["previews"]
    expect(console.rows("8080").get_by_role("link")).to_have_attribute("href", preview["url"])
    console.press("Revoke")
    console.submit("Revoke")
    expect(console.main).to_contain_text("No previews")

    console.choose_tab("Denials")
    console.press("Edit")
    console.submit("Save", {"Deny": "other.test"})
    assert sandbox.call("GET", "/network")["deny"] == ["other.test"]

    console.choose_tab("Overview")
    console.press("Settings")
    console.submit("Save", {"Pause when idle for": 600, "Spending cap": 2.5, "Labels": "a=b"})
    info = sandbox.info()
    assert (info["idlePauseSeconds"], info["spendingCap"], info["labels"]) == (600, 2.5, {"a": "b"})

    console.press("Resize")
    console.submit("Resize and reboot", {"Disk": "11GiB"})
    assert sandbox.info()["disk"] == 11 << 30

    console.choose_tab("Events")
    console.main.get_by_label("Type").select_option("ran")
    expect(console.rows()).to_contain_text(["sleep 1000"])
    expect(console.rows("created")).to_have_count(0)


@pytest.mark.full
def test_snapshots_and_volumes(service, console, sandbox, tidy):
    sandbox.write("note", b"before")
    console.show(sandbox)
    console.press("Snapshot")
    console.submit("Save", {"Name": "saved"})
    sandbox.write("note", b"after")
    console.go_to("Snapshots")
    console.press("Roll back", console.rows("saved"))
    console.submit("Roll back")
    assert sandbox.read("note") == b"before"
    console.press("New sandbox", console.rows("saved"))
    console.submit("Create", {"Name": "restored"})
    assert service.sandbox("restored").read("note") == b"before"
    console.go_to("Snapshots")
    console.press("Delete", console.rows("saved"))
    console.submit("Delete")
    expect(console.rows("saved")).to_have_count(0)

    console.go_to("Volumes")
    console.press("New volume")
    console.submit("Create", {"Name": "shelf", "Size": "256MiB"})
    console.press("Grow", console.rows("shelf"))
    console.submit("Grow", {"Size": "512MiB"})
    expect(console.rows("shelf")).to_contain_text("512 MiB")

    console.go_to("Images")
    console.press("New sandbox", console.rows("minimal"))
    console.dialog.get_by_text("More settings").click()
    fields = {"Name": "mounter", "vCPUs": 1, "Memory": "256MiB", "Volumes": "shelf:/shelf"}
    console.submit("Create", fields)
    console.go_to("Volumes")
    console.press("Delete", console.rows("/shelf"))
    console.press("Delete", console.dialog)
    expect(console.dialog.get_by_role("alert")).to_be_visible()
    service.sandbox("mounter").stop()
    console.submit("Delete")
    expect(console.rows("shelf")).to_have_count(0)


@pytest.mark.full
def test_an_image_is_pulled_and_deleted(console, registries):
    console.go_to("Images")
    console.press("Pull an image")
    console.fill({"Reference": f"{OPEN}/missing"})
    console.press("Pull")
    expect(console.dialog.get_by_role("alert")).to_contain_text("missing")
    console.submit("Pull", {"Reference": f"{OPEN}/index"})
    console.press("Delete", console.rows(f"{OPEN}/index"))
    console.submit("Delete")
    expect(console.rows(f"{OPEN}/index")).to_have_count(0)
    console.press("Prune")
    console.submit("Prune")
    expect(console.page.locator(".toasts")).to_contain_text("Freed")
