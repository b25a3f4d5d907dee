"""`hutch image import`."""

import gzip
import hashlib
import io
import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import BUILD, eventually, refusal


def entry(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(content)
    for field, value in fields.items():
        setattr(info, field, value)
    return info, content


def folder(name, **fields):
    return entry(name, type=tarfile.DIRTYPE, mode=0o755, **fields)


def link(name, target, type=tarfile.SYMTYPE):
    return entry(name, type=type, linkname=str(target))


def tar(*entries):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for info, content in entries:
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def docker_archive(layers, **config):
    names = [f"{number}/layer.tar" for number in range(len(layers))]
    manifest = [{"Config": "config.json", "Layers": names}]
    return tar(
        *map(entry, names, layers),
        entry(
            "config.json", json.dumps({"os": "linux", "architecture": "amd64"} | config).encode()
        ),
        entry("manifest.json", json.dumps(manifest).encode()),
    )


def oci_archive(layers, **config):
    """With an index of two platforms, as a registry has it."""
    blobs = []

    def blob(content, **more):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(data).hexdigest()
        blobs.append(entry(f"blobs/sha256/{digest}", data))
        return {"digest": f"sha256:{digest}", "size": len(data), **more}

    image = {"config": blob(config), "layers": [blob(gzip.compress(layer)) for layer in layers]}
    platforms = [
        blob({}, platform={"os": "linux", "architecture": "arm64"}),
        blob(image, platform={"os": "linux", "architecture": "amd64"}),
    ]
    index = json.dumps({"manifests": [blob({"manifests": platforms})]}).encode()
    return tar(entry("oci-layout", b"{}"), entry("index.json", index), *blobs)


def extract(image, target):
    subprocess.run(["fsck.erofs", f"--extract={target}", "--no-preserve", image], check=True)
    return target


@pytest.fixture
def convert(cli, tmp_path):
    """Imports an archive's bytes into tmp_path/image.erofs."""

    def convert(archive, **options):
        (tmp_path / "archive").write_bytes(archive)
        output = ["--output", tmp_path / "image.erofs"]
        return cli("image", "import", tmp_path / "archive", *output, **options)

    return convert


def test_an_oci_image_runs_with_its_environment_and_working_folder(service, cli, tmp_path):
    minimal = extract(BUILD / "assets/images/minimal.erofs", tmp_path / "minimal")
    busybox = (minimal / "usr/bin/busybox").read_bytes()
    base = tar(
        entry("bin/busybox", busybox, mode=0o4755),
        *(link(f"bin/{name}", "busybox") for name in ("sh", "cat", "stat", "id")),
        entry("app/data", b"theirs", uid=70, gid=71, mode=0o640),
        entry("etc/shadow", b"closed", mode=0),
        folder("usr/sbin"),
        link("sbin", "usr/sbin"),
    )
    layers = [base, tar(), b"", tar(entry("sbin/hello", b"linked"))]
    config = {"Env": ["PATH=/bin", "GREETING=héllo there"], "WorkingDir": "/app"}
    (tmp_path / "archive").write_bytes(oci_archive(layers, config=config))

    cli("image", "import", tmp_path / "archive", "Mine")
    assert "mine" in cli("image", "list").stdout.split()
    sandbox = service.create(image="mine", memory="128MiB")
    cli("image", "delete", "mine")

    sandbox.write("note", b"written")
    sandbox.call("POST", "/pause")
    assert sandbox.sh("echo $GREETING; pwd -P; cat /app/note") == "héllo there\n/app\nwritten"
    assert sandbox.sh("stat -c '%u %g %a' data /bin/busybox") == "70 71 640\n0 0 4755"
    assert sandbox.sh("cat /etc/shadow /usr/sbin/hello; stat -c %a /etc/shadow") == "closedlinked0"
    assert [each["path"] for each in sandbox.call("GET", "/files/list")["entries"]] == [
        "data",
        "note",
    ]
    assert refusal(service.create, image="mine").code == "image_not_found"


@pytest.mark.parametrize("pack", [docker_archive, oci_archive])
def test_a_layer_hides_what_is_below_it(convert, tmp_path, pack):
    lower = tar(*(entry(name, b"old") for name in ("a/gone", "a/kept", "b/x/y", "c/d", "e")))
    upper = tar(
        entry("a/.wh.gone"),
        entry("b/new", b"new"),
        entry("b/.wh..wh..opq"),
        entry("c", b"new"),
        folder("e"),
        link("e/same", "b/new", tarfile.LNKTYPE),
    )
    convert(pack([lower, upper]))

    root = extract(tmp_path / "image.erofs", tmp_path / "root")
    files = {str(f.relative_to(root)): f.read_text() for f in root.rglob("*") if f.is_file()}
    expected = {"a/kept": "old", "b/new": "new", "c": "new", "e/same": "new"}
    assert files == expected


def test_a_compressed_root_file_system_is_taken_as_it_is(convert, tmp_path):
    convert(gzip.compress(tar(folder("./"), entry("/etc/näme", b"a\r\n"), link("./l", "/etc"))))

    root = extract(tmp_path / "image.erofs", tmp_path / "root")
    assert (root / "etc/näme").read_bytes() == b"a\r\n"
    assert str((root / "l").readlink()) == "/etc"


def test_a_name_keeps_its_bytes(convert, tmp_path):
    names = {"caf\u00e9", "cafe\u0301", "not\udcffutf8"}
    convert(tar(*(link(name, name) for name in names)))

    root = extract(tmp_path / "image.erofs", tmp_path / "root")
    assert {(f.name, str(f.readlink())) for f in root.iterdir()} == {(n, n) for n in names}


ESCAPES = {
    "dots": lambda out: tar(entry(f"../../../../../../..{out}/victim", b"x")),
    "through a link": lambda out: tar(link("way", out), entry("way/victim", b"x")),
    "over a link": lambda out: tar(link("file", out / "victim"), entry("file", b"x")),
    "a folder's mode over a link": lambda out: tar(link("way", out), folder("way/")),
    "a hard link": lambda out: tar(link("file", out / "victim", tarfile.LNKTYPE)),
    "a hard link through a link": lambda out: tar(
        link("way", out), link("file", "way/victim", tarfile.LNKTYPE)
    ),
    "through a lower layer's link": lambda out: docker_archive(
        [tar(link("way", out)), tar(entry("way/victim", b"x"))]
    ),
    "a whiteout through a link": lambda out: docker_archive(
        [tar(link("way", out)), tar(entry("way/.wh.victim"), entry("way/.wh..wh..opq"))]
    ),
    "a whiteout of the parent": lambda out: docker_archive([tar(entry(".wh..."))]),
    "the environment": lambda out: docker_archive([tar(link("etc", out))]),
    "the working folder": lambda out: docker_archive(
        [tar(link("way", out))], config={"WorkingDir": "/way/new"}
    ),
    "a layer outside": lambda out: tar(
        link("layer", out / "victim"),
        entry("manifest.json", b'[{"Config": "layer", "Layers": ["layer"]}]'),
    ),
}


@pytest.mark.parametrize("escape", ESCAPES)
def test_an_archive_writes_nothing_outside_its_image(convert, tmp_path, escape):
    outside = tmp_path / "outside"
    outside.mkdir(0o700)
    (outside / "victim").write_bytes(tar(entry("private", b"private")))

    def state():
        return {path: path.stat().st_ctime_ns for path in [outside, *outside.rglob("*")]}

    before = state()
    result = convert(ESCAPES[escape](outside), check=False)

    assert state() == before
    if result.returncode == 0:
        assert b"private" not in (tmp_path / "image.erofs").read_bytes()
    else:
        assert result.returncode == 1
        assert "was not imported" in result.stderr


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (b"not a tar at all" * 100, "as a tar archive"),
        (tar(entry("etc/big", b"x" * 9000))[:5000], "runcated"),
        (tar(), "empty"),
        (tar(entry("d/" * 2000 + "file")), "more than 1000 folders deep"),
        (docker_archive([tar(entry("a"))], architecture="arm64"), "arm64"),
    ],
    ids=["garbage", "cut short", "empty", "deep", "arm"],
)
def test_a_bad_archive_is_named(convert, archive, message):
    assert message in convert(archive, check=False).stderr


def test_the_service_takes_only_an_image_under_a_name_of_its_own(api):
    def put(name, content=b"x" * 2000):
        return refusal(api.checked, "PUT", f"/v1/images/{name}", content=content).problem["detail"]

    assert "not an EROFS image" in put("junk")
    assert "cut short" in put("part", (BUILD / "assets/images/minimal.erofs").read_bytes()[:8192])
    assert "part of Hutch" in put("minimal")
    assert "letters" in put("a%2Fb")
    assert "cannot be the name" in put("..%2Fescape")


def test_the_helper_that_parses_a_layer_is_confined(cli, tmp_path):
    os.mkfifo(tmp_path / "archive")
    command = ["image", "import", tmp_path / "archive", "--output", tmp_path / "image.erofs"]
    with cli.popen(*command, env={"PASSWORD": "x"}) as importing, (tmp_path / "archive").open("w"):
        children = Path(f"/proc/{importing.pid}/task/{importing.pid}/children")
        helper = Path("/proc") / eventually(lambda: children.read_text().strip())
        eventually(lambda: "Seccomp:\t2" in (helper / "status").read_text())
        assert (helper / "comm").read_text() == "hutch-image\n"
        if os.geteuid() == 0:  # Nobody else may look into it.
            assert (helper / "environ").read_bytes() == b""
            assert sorted(each.name for each in (helper / "fd").iterdir()) == ["0", "1", "2"]
