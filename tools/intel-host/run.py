"""Runs a command as root on an emulated Intel host, whose KVM has VT-x, EPT and a PMU.

The host has busybox and a copy of Hutch, and no network. Nothing reaches it while it runs, since
its clock races whenever it is idle.
"""

import argparse
import os
import pty
import re
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import BinaryIO

BUILD = Path(__file__).resolve().parents[2] / "build"
BOCHS = BUILD / "hosts/intel"
OWN_FAILURE = 125

# Bochs takes a disk in whole cylinders, of 16 heads with 63 sectors each.
CYLINDER = 16 * 63 * 512
DISK_SIZE = 8 * 2**30 // CYLINDER * CYLINDER

BOCHSRC = """
memory: guest=2048, host=2048
cpu: model={cpu}, ips=200000000, ignore_bad_msrs=1, reset_on_triple_fault=0, msrs="msrs"
clock: sync=none, time0=utc
romimage: file="{bochs}/BIOS-bochs-latest"
vgaromimage: file="{bochs}/vgabios.bin"
ata0-master: type=disk, path="files.ext4", mode=flat
ata0-slave: type=disk, path="{state}", mode=flat
ata1: enabled=1, ioaddr1=0x170, ioaddr2=0x370, irq=15
ata1-master: type=cdrom, path="{cd}", status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
com2: enabled=1, mode=file, dev=stdout
com3: enabled=1, mode=file, dev=stderr
com4: enabled=1, mode=file, dev=status
display_library: term
speaker: enabled=0
sound: driver=dummy
log: bochs.log
error: action=ignore
"""


def describe_msrs() -> str:
    """Bochs's own performance counters hold no values, and Linux then finds no PMU.

    A line is an MSR's index, its type, and its reset value, reserved bits and ignored bits.
    """
    counters = [*range(0xC1, 0xC9), *range(0x4C1, 0x4C9), *range(0x309, 0x30D), 0xE7, 0xE8]
    controls = [0x38D, 0x38F, 0x390]
    global_status, misc_enable = 0x38E, 0x1A0
    rows = dict.fromkeys(counters + controls, (0, 0, 0))
    rows |= {global_status: (0, 0, 2**64 - 1), misc_enable: (1, 0, 0)}
    return "".join(
        f"{index:#x} 0 " + " ".join(f"{n >> 32:08x} {n & 0xFFFFFFFF:08x}" for n in row) + "\n"
        for index, row in rows.items()
    )


def make_disk(path: Path, *options: str | Path) -> None:
    with path.open("wb") as disk:
        disk.truncate(DISK_SIZE)
    settings = "assume_storage_prezeroed=1,root_owner=0:0"
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-E", settings, *options, path], check=True)


def files_of_hutch(folder: Path) -> set[Path]:
    """Its programs, with the libraries that they load, and its assets."""
    programs = [folder / f"hutch{suffix}" for suffix in ("", "-agent", "-net", "-vmm")]
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    libraries = map(Path, re.findall(r"(/\S+) \(0x", listing))
    assets = folder / "assets"
    images = assets.glob("images/*")
    return {*programs, *libraries, assets / "vmlinux", assets / "blank-disk.ext4", *images}


def make_files_disk(path: Path, files: set[Path], script: str) -> None:
    tree = path.with_suffix("")
    for file in files:
        copy = tree / file.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy)
    (tree / "command").write_text(script)
    make_disk(path, "-d", tree)
    shutil.rmtree(tree)


def start_bochs(folder: Path, display: int) -> subprocess.Popen[bytes]:
    loader = [f"{BOCHS}/lib/ld-linux-x86-64.so.2", "--library-path", f"{BOCHS}/lib"]
    return subprocess.Popen(
        ["setpriv", "--pdeathsig", "KILL", *loader, f"{BOCHS}/bochs-bin", "-q", "-f", "bochsrc"],
        cwd=folder,
        env={
            "LTDL_LIBRARY_PATH": f"{BOCHS}/plugins",
            "TERM": "vt100",
            "TERMINFO": f"{BOCHS}/terminfo",
        },
        stdin=display,
        stdout=display,
        stderr=display,
        start_new_session=True,
    )


def pass_on(source: BinaryIO, target: BinaryIO) -> None:
    target.write(source.read())
    target.flush()


def run_bochs(folder: Path) -> int:
    for name in ("console", "stdout", "stderr", "status", "bochs.log"):
        (folder / name).touch()
    screen, display = pty.openpty()
    bochs = start_bochs(folder, display)
    try:
        with (folder / "stdout").open("rb") as output, (folder / "stderr").open("rb") as errors:
            while bochs.poll() is None:
                if select.select([screen], [], [], 0.5)[0]:
                    os.read(screen, 1 << 16)
                status = (folder / "status").read_text()
                pass_on(output, sys.stdout.buffer)
                pass_on(errors, sys.stderr.buffer)
                if status.endswith("\n"):
                    return int(status)
    finally:
        bochs.kill()
        bochs.wait()
    for log in ("bochs.log", "console"):
        print((folder / log).read_text(errors="replace")[-3000:], file=sys.stderr)
    print("the Intel host stopped before its command had ended", file=sys.stderr)
    return OWN_FAILURE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", default="corei7_haswell_4770", help="one of Bochs's models")
    parser.add_argument("--cd", type=Path, default=BOCHS / "boot.iso", help="boot another kernel")
    parser.add_argument("--state", type=Path, help="keep the disk with HUTCH_HOME in this file")
    parser.add_argument(
        "--hutch", type=Path, action="append", default=[], help="copy this other Hutch too"
    )
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()

    # /tmp is often in memory.
    with tempfile.TemporaryDirectory(prefix="hutch-intel-", dir="/var/tmp") as name:
        folder = Path(name)
        state = (options.state or folder / "state.ext4").absolute()
        if not state.exists():
            make_disk(state)
        Path(f"{state}.lock").unlink(missing_ok=True)
        files = set().union(*(files_of_hutch(one.absolute()) for one in [BUILD, *options.hutch]))
        script = f"PATH={shlex.quote(str(BUILD))}:$PATH\nexec {shlex.join(options.command)}\n"
        make_files_disk(folder / "files.ext4", files, script)
        (folder / "msrs").write_text(describe_msrs())
        (folder / "bochsrc").write_text(
            BOCHSRC.format(cpu=options.cpu, bochs=BOCHS, cd=options.cd.absolute(), state=state)
        )
        return run_bochs(folder)


if __name__ == "__main__":
    os.environ["PATH"] += ":/usr/sbin"
    sys.exit(main())
