"""The package and the tarball in a clean Debian, and the source on later distributions."""

import platform
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT

from .debian import Debian
from .scenario import SMALL
from .test_static import BARE_ROOT

pytestmark = [pytest.mark.full, pytest.mark.timeout(7200)]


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


def test_the_tarball_brings_its_emulated_host_to_a_root_with_nothing_else(dist, tmp_path):
    subprocess.run(["tar", "-xf", *dist.glob("*.tar.zst"), "-C", tmp_path], check=True)
    [tree] = tmp_path.iterdir()
    serve = "hutch serve --emulated"
    argv = [sys.executable, BARE_ROOT, tree, serve, f"hutch run {' '.join(SMALL)} -- echo alone"]
    assert subprocess.check_output(["unshare", "--map-root-user", *argv], text=True) == "alone\n"


def test_apparmor_reads_the_profile(scratch):
    debian = Debian(scratch / "apparmor", "trixie", ["apparmor"])
    profile = ROOT / "deploy/apparmor/hutch"
    debian.run(f"apparmor_parser --skip-kernel-load --skip-cache {profile}", [ROOT])


def test_systemd_accepts_the_units(debian):
    assert debian.run("id -nG hutch").split() == ["hutch", "kvm"]
    # It warns of the settings that are newer than it is, and fails for a mistake.
    debian.run(
        "printf '[Service]\\nExecStart=true' >/etc/systemd/system/nomad.service\n"
        "systemd-analyze verify --man=no hutch{,-monitors,-vm@a,-node}.service"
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


def fmt_from_conda(scratch, version):
    prefix = scratch / f"fmt-{version}"
    create = ["micromamba", "create", "--yes", "--quiet", "--always-copy", "--no-deps"]
    create += ["--root-prefix", scratch / "mamba", "--prefix", prefix, "--override-channels"]
    subprocess.run([*create, "--channel", "conda-forge", f"fmt={version}"], check=True)
    return prefix


@pytest.mark.parametrize(
    ("release", "fmt", "unity"), [("trixie", None, "on"), ("forky", 12, "off")]
)
def test_the_source_builds_and_passes_its_unit_tests(scratch, release, fmt, unity):
    """Without unity, each source is compiled alone, which finds its missing includes."""
    sections = (ROOT / "tools/packages.txt").read_text().split("\n\n")
    build = next(section for section in sections if section.startswith("[build]"))
    packages = [line.split()[0].split("|")[-1] for line in build.splitlines()[1:]]
    debian = Debian(scratch / release, release, [*packages, "iproute2"])
    ask = ["bash", "-c", 'source tools/common.sh; printf %s "$CACHE"']
    cache = Path(subprocess.check_output(ask, cwd=ROOT, text=True))
    objects = cache / f"ccache-{release}"
    objects.mkdir(exist_ok=True)
    prefixes = [fmt_from_conda(scratch, fmt)] if fmt else []
    modules = "".join(f"{prefix}/lib/pkgconfig" for prefix in prefixes)
    debian.run(
        f"export HUTCH_CACHE={cache} CCACHE_DIR={objects} PKG_CONFIG_PATH={modules}\n"
        f"meson setup -Doptimization=0 -Dunity={unity} /build {ROOT} >&2\n"
        "ninja -C /build -k 0 -j $(nproc) >&2\n"
        "meson test -C /build --print-errorlogs --timeout-multiplier 20 >&2",
        [ROOT, objects, cache / "console", *prefixes],
    )
