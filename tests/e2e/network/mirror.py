"""A package mirror with one package, `greeting`, for each of pip, npm, apt and git."""

import hashlib
import json
import subprocess
import zipfile

URL = "https://mirror.test"


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(folder, script):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)


def add_wheel(www):
    name = "greeting-1.0-py3-none-any.whl"
    write_files(www, {"simple/greeting/index.html": f'<!doctype html><a href="/{name}">{name}</a>'})
    with zipfile.ZipFile(www / name, "w") as wheel:
        wheel.writestr("greeting.py", "print('hello from pip')")
        info = "greeting-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


def add_npm_package(www, scratch):
    package = {"name": "greeting", "version": "1.0.0"}
    write_files(
        scratch / "package",
        {"package.json": json.dumps(package), "index.js": "console.log('hello from npm')"},
    )
    run(scratch, f"tar -czf {www}/greeting.tgz package")
    version = package | {"dist": {"tarball": f"{URL}/greeting.tgz"}}
    index = {"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    write_files(www, {"npm/greeting": json.dumps(index)})


def add_debian_package(www, scratch):
    control = (
        "Package: greeting\nVersion: 1.0\nArchitecture: all\nMaintainer: Test <test@mirror.test>\n"
        "Description: A greeting\n"
    )
    write_files(scratch / "deb", {"DEBIAN/control": control, "opt/greeting": "hello from apt"})
    (www / "debian").mkdir()
    run(scratch, f"chmod -R a+rX deb; dpkg-deb --root-owner-group -b deb {www}/debian/greeting.deb")
    data = (www / "debian/greeting.deb").read_bytes()
    file = (
        f"Filename: greeting.deb\nSize: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n"
    )
    write_files(www, {"debian/Packages": control + file})


def add_repositories(www, scratch):
    """One is open to all, and the other asks for a password."""
    write_files(scratch, {"work/README": "hello from git"})
    script = f"""
        export GIT_CONFIG_GLOBAL=/dev/null
        git init; git add .
        git -c user.name=Test -c user.email=test@mirror.test commit -m Greet
        git clone --bare --template= . {www}/greeting.git
        git -C {www}/greeting.git update-server-info
        cp -r {www}/greeting.git {www}/private.git
    """
    run(scratch / "work", script)


def fill(www, scratch):
    add_wheel(www)
    add_npm_package(www, scratch)
    add_debian_package(www, scratch)
    add_repositories(www, scratch)
