"""Folders in and out, by each of the three clients, and the watch."""

import json
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import hutch
import pytest
from harness import eventually
from hutch import Hutch, Sandbox

from .node import run_node

NODE_COPY = """
import { Sandbox } from "hutch";
const [id, method, from, to, options] = process.argv.slice(1);
await (await Sandbox.connect(id)).files[method](from, to, JSON.parse(options));
"""


@pytest.fixture(params=["cli", "python", "typescript"])
def copy(request, service, sandbox):
    """`copy("in", local, path, **options)`, or `copy("out", path, local, **options)`."""

    def by_cli(way, source, to, exclude=(), **flags):
        words = [f"--exclude={each}" for each in exclude] + [f"--{flag}" for flag in flags]
        guest = f"{sandbox.id}:"
        paths = (f"{source}/.", f"{guest}{to}") if way == "in" else (f"{guest}{source}/.", to)
        service.cli("cp", *words, *paths)

    def by_python(way, source, to, **options):
        files = Sandbox.connect(sandbox.id, client=Hutch(service.url)).files
        (files.upload_folder if way == "in" else files.download_folder)(source, to, **options)

    def by_typescript(way, source, to, **options):
        method = "uploadFolder" if way == "in" else "downloadFolder"
        run_node(service, NODE_COPY, sandbox.id, method, source, to, json.dumps(options))

    return {"cli": by_cli, "python": by_python, "typescript": by_typescript}[request.param]


def described(folder):
    def describe(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return status.st_mode, status.st_mtime_ns // 1000, content

    return {str(path.relative_to(folder)): describe(path) for path in folder.rglob("*")}


def test_a_folder_comes_back_with_its_bytes_modes_and_times(copy, sandbox, tmp_path):
    source = tmp_path / "source"
    (source / "a b/empty").mkdir(parents=True)
    for size in (0, 1, 256 << 10, 700_000):
        (source / f"a b/line\n{size}").write_bytes(random.Random(size).randbytes(size))
    (source / os.fsdecode(b"\xff\xc3\xa9")).touch(0o750)
    (source / "link").symlink_to("nowhere")
    (source / "a b").chmod(0o550)
    for number, path in enumerate(source.rglob("*")):
        os.utime(path, ns=(0, 10**18 + number * 1_234_567_000), follow_symlinks=False)
    expected = described(source)
    os.mkfifo(source / "pipe")
    for _ in range(2):
        copy("in", source, "new/folder")
        copy("out", "new/folder", tmp_path / "back")
        assert described(tmp_path / "back") == expected


def test_update_keeps_what_is_newer(copy, sandbox, tmp_path):
    for name in ("theirs", "ours", "same"):
        (tmp_path / name).write_text("old")
        os.utime(tmp_path / name, (1000, 1000))
    copy("in", tmp_path, "d")
    sandbox.sh("echo new >d/theirs")
    (tmp_path / "ours").write_text("new\n")
    copy("out", "d", tmp_path, update=True)
    copy("in", tmp_path, "d", update=True)
    assert sandbox.sh("cat d/*") == "new\noldnew"
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["new\n", "old", "new\n"]


def test_gitignore_leaves_out_what_git_does(copy, sandbox, tmp_path):
    seeded = random.Random(1)
    names = ["a", "b", "ab", "a.o", ".b", "logs", "[a]", "#a", "a b"]
    parts = [*names, "*", "**", "?", "*.o", "a*", "[ab]", "[!a]*", "[a-c]?", r"\[a\]", r"\#a"]

    def fill(folder, depth):
        folder.mkdir(parents=True)
        lines = [
            seeded.choice(["", "", "/", "!", "!/"])
            + "/".join(seeded.choices(parts, k=seeded.choice([1, 1, 2, 3])))
            + seeded.choice(["", "", "/", " ", "\r"])
            for _ in range(3)
        ]
        (folder / ".gitignore").write_text("\n".join(lines) + "\n")
        for name in seeded.sample(names, 4):
            if depth and seeded.random() < 0.6:
                fill(folder / name, depth - 1)
            else:
                (folder / name).touch()

    def git(*words):
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.check_output(["git", *words], cwd=top, env=environment, text=True)

    def files_in(folder):
        return {name for name, (*_, content) in described(folder).items() if content is not False}

    top = tmp_path / "top"
    for number in range(12):
        fill(top / f"inner/{number}", 2)
    (top / ".gitignore").write_text("inner/3/\nHEAD\n")
    git("init", "-q")
    listed = git("ls-files", "-z", "--others", "--exclude-standard", "inner").split("\0")[:-1]
    expected = {name.removeprefix("inner/") for name in listed}
    assert 100 < len(expected) < len(files_in(top / "inner")) - 50

    copy("in", top / "inner", "chosen", gitignore=True)
    copy("out", "chosen", tmp_path / "sent")
    copy("in", top, "whole", exclude=["./.git/hooks", "*.sample"])
    copy("out", "whole/inner", tmp_path / "fetched", gitignore=True)
    assert files_in(tmp_path / "sent") == files_in(tmp_path / "fetched") == expected
    copy("out", "whole", tmp_path / "repository", gitignore=True, exclude=["inner/"])
    assert sorted(os.listdir(tmp_path / "repository")) == [".git", ".gitignore"]
    assert {"HEAD", "hooks"} & set(os.listdir(tmp_path / "repository/.git")) == {"HEAD"}


def test_nothing_is_written_through_a_link_or_left_out_in_silence(copy, sandbox, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    sandbox.exec(["sh", "-c", 'mkdir d && ln -s "$0" d/x && ln -s "$0/f" d/f', str(outside)])
    copy("out", "d", tmp_path / "d")
    failures = (AssertionError, OSError, hutch.HutchError, subprocess.CalledProcessError)
    sandbox.sh("rm d/f; echo out >d/f")
    copy("out", "d", tmp_path / "d")
    sandbox.sh("rm d/x; mkdir d/x; echo out >d/x/file")
    with pytest.raises(failures):
        copy("out", "d", tmp_path / "d")
    assert os.listdir(outside) == []
    sandbox.sh("chmod 0 d/f")
    with pytest.raises(failures):
        copy("out", "d", tmp_path / "again")


def test_cp_says_when_it_replaces_a_newer_file(cli, sandbox, tmp_path):
    (tmp_path / "file").touch()
    os.utime(tmp_path / "file", (1000, 1000))
    sandbox.write("file", b"newer")
    assert "replaced 1 newer file" in cli("cp", tmp_path / "file", f"{sandbox.id}:").stderr
    assert cli("cp", tmp_path / "file", f"{sandbox.id}:").stderr == ""


def test_a_stream_that_breaks_off_leaves_the_old_file(api, sandbox):
    sandbox.write("d/file", b"old")
    body = b"directory 755 0 0 0\npart 644 0 4 600000\nfile" + bytes(600_000)
    for ending in (b"", b"end 0 0 0 0\n", b"file 644 0 4 0\n../x"):
        reply = api.put(sandbox.path + "/folder", params={"path": "d"}, content=body + ending)
        assert reply.json()["code"] == "invalid_argument"
    eventually(lambda: sandbox.sh("ls -A d; cat d/file") == "file\nold")
    whole = body + b"file 644 0 4 0\nfile" + b"end 0 0 0 0\n"
    reply = api.put(sandbox.path + "/folder", params={"path": "d"}, content=whole)
    assert reply.json() == {"files": 1, "bytes": 600_000, "replacedNewer": 1}


def test_a_watch_reports_changes_across_a_pause(service, cli, sandbox):
    box = Sandbox.connect(sandbox.id, client=Hutch(service.url))
    sandbox.sh("mkdir -p top/old")
    with box.files.watch("top", exclude=["*.tmp"]) as watch:

        def changes(command, count):
            sandbox.sh(f"cd top; {command}")
            return [(each.type, each.path) for each in (next(watch) for _ in range(count))]

        assert changes("mkdir x.tmp; echo >old/a", 2) == [
            ("created", "old/a"),
            ("modified", "old/a"),
        ]
        sandbox.write("top/old/a", b"no draft is seen")
        assert changes(":", 2) == [("created", "old/a"), ("modified", "old/a")]
        box.pause()
        assert changes("mv old new", 3) == [
            ("removed", "old"),
            ("created", "new"),
            ("created", "new/a"),
        ]
        assert changes("rm new/a", 1) == [("removed", "new/a")]
        sandbox.sh("rm -r top")
        with pytest.raises(FileNotFoundError):
            list(watch)

    with ThreadPoolExecutor() as threads, box.files.watch() as watch:
        seen = []
        reading = threads.submit(lambda: [seen.append(change) for change in watch])
        sandbox.sh("mkdir first")
        eventually(lambda: seen)
    assert len(reading.result()) == 1

    with cli.popen("watch", sandbox.id) as watching:
        watching.stderr.readline()
        sandbox.sh("mkdir made")
        assert watching.stdout.readline() == b"created made/\n"
        watching.terminate()
