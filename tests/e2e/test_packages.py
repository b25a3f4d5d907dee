"""The package and the tarball in a clean Debian, and the source on Debian 13."""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT

pytestmark = [pytest.mark.full, pytest.mark.timeout(7200)]

AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]


class Debian:
    """A new root folder. Its commands have their own processes, and end together."""

    def __init__(self, folder, release, packages):
        self.folder = folder
        include = "--include=" + ",".join(["ca-certificates", "mount", *map(str, packages)])
        bootstrap = ["mmdebstrap", "--mode=root", "--variant=apt", "--hook-dir"]
        bootstrap += ["/usr/share/mmdebstrap/hooks/file-mirror-automount", include, release, folder]
        subprocess.run([*AS_ROOT, "unshare", "--mount", *bootstrap], check=True)

    def run(self, script, shares=()):
        """With no network. `shares` appear at their own paths."""
        mounts = f"mount --rbind {self.folder} {self.folder}"
        for share in ["/dev", "/sys", *shares]:
            mounts += f" && mkdir -p {self.folder}{share} && mount -R {share} {self.folder}{share}"
        # Unlike a chroot, a real root lets a user make namespaces.
        enter = f"{mounts} && cd {self.folder} && mount -t proc proc proc && ip link set lo up"
        enter += ' && pivot_root . mnt && umount -l /mnt && exec env -i PATH=$PATH bash -ec "$0"'
        alone = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"]
        command = [*AS_ROOT, *alone, "env", "PATH=/usr/sbin:/usr/bin", "sh", "-c", enter, script]
        return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def scratch():
    folder = Path(tempfile.mkdtemp(prefix="hutch-packages-", dir="/var/tmp"))
    folder.chmod(0o755)
    yield folder
    subprocess.run([*AS_ROOT, "rm", "-rf", "--one-file-system", folder], check=True)


@pytest.fixture(scope="module")
def dist(scratch):
    """What `./dev package` makes in a clone of the last commit, which is then deleted."""
    clone = scratch / "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), clone], check=True)
    subprocess.run([clone / "dev", "package"], check=True)
    (clone / "build/dist").rename(scratch / "dist")
    shutil.rmtree(clone)
    return scratch / "dist"


@pytest.fixture(scope="module")
def debian(scratch, dist):
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    debian = Debian(scratch / "debian", release, [*dist.glob("*.deb"), "systemd", "zstd"])
    debian.run("useradd --create-home --groups kvm person")
    return debian


def test_an_ordinary_user_runs_python_from_the_package(debian):
    line = "hutch run -- python3 -c 'print(6 * 7)'; hutch shutdown"
    assert debian.run(f"runuser --login person <<'END'\n{line}\nEND") == "42\n"


def test_the_tarball_works_wherever_it_is_unpacked(debian, dist):
    run = "run --image minimal --cpus 1 --memory 256M -- echo unpacked"
    lines = f"mkdir here && tar -xf {dist}/*.tar.zst -C here && export HUTCH_HOME=~/here/state"
    lines += f" && here/*/bin/hutch {run}; here/*/bin/hutch shutdown"
    assert debian.run(f"runuser --login person <<'END'\n{lines}\nEND", [dist]) == "unpacked\n"


def test_systemd_accepts_the_units(debian):
    assert debian.run("id -nG hutch").split() == ["hutch", "kvm"]
    # It warns of the settings that are newer than it is, and fails for a mistake.
    debian.run(
        "printf '[Service]\\nExecStart=true' >/etc/systemd/system/nomad.service\n"
        "systemd-analyze verify --man=no hutch.service hutch-vm@a.service hutch-node.service"
    )


def test_zsh_and_fish_complete_commands_and_options():
    path = {"PATH": f"{BUILD}:/usr/bin", "HOME": "/nonexistent"}
    completions = ROOT / "deploy/completions"
    fish = f"source {completions}/hutch.fish; complete -C 'hutch snapshot ver'"
    fish += "; complete -C 'hutch run --mem'"
    # zsh's own helpers work only inside its line editor.
    zsh = 'compadd() { print -l $@ }; _describe() { print -l ${(P)2} }; f() { source "$0" }'
    zsh = zsh.replace("$0", str(completions / "hutch.zsh"))
    zsh += "; words=(hutch snapshot ver) CURRENT=3 PREFIX=ver f"
    zsh += "; words=(hutch run --mem) CURRENT=3 PREFIX=--mem f"
    for shell, script in [("fish", fish), ("zsh", zsh)]:
        offered = subprocess.check_output([shell, "-c", script], env=path, text=True)
        assert "verify" in offered
        assert "--memory" in offered


def test_the_source_builds_on_debian_13_and_passes_its_unit_tests(scratch):
    sections = (ROOT / "tools/packages.txt").read_text().split("\n\n")
    build = next(section for section in sections if section.startswith("[build]"))
    packages = [line.split("|")[-1] for line in build.splitlines()[1:]]
    debian = Debian(scratch / "trixie", "trixie", [*packages, "iproute2"])
    ask = ["bash", "-c", 'source tools/common.sh; printf %s "$CACHE"']
    objects = Path(subprocess.check_output(ask, cwd=ROOT, text=True)) / "ccache-debian-13"
    objects.mkdir(exist_ok=True)
    debian.run(
        f"export CCACHE_DIR={objects}\n"
        f"meson setup -Doptimization=0 /build {ROOT} >&2\n"
        "ninja -C /build -k 0 -j $(nproc) >&2\n"
        "meson test -C /build --print-errorlogs --timeout-multiplier 20 >&2",
        [ROOT, objects],
    )
