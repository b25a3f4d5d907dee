"""`hutch vm --kernel`: Hutch's own kernel, and Debian's as it comes."""

import contextlib
import gzip
import subprocess

import pytest
from harness import BUILD

KERNEL = ["--kernel", BUILD / "assets/vmlinux", "--memory", "128M"]
ROOT_DRIVE = ["--drive", f"{BUILD}/assets/images/minimal.erofs:ro"]


def copy_to(host, name):
    """The files of build/guests/ are in the cache, which an emulated host cannot see."""
    folder = host.make_dir()
    pack = ["tar", "--create", "--sparse", "--dereference", "-C", BUILD / "guests" / name, "."]
    with subprocess.Popen(pack, stdout=subprocess.PIPE) as archive:
        host.run("tar", "--extract", "-C", folder, stdin=archive.stdout, timeout=800)
    yield folder
    host.run("rm", "-r", folder)


@pytest.fixture(scope="module")
def stock(host):
    yield from copy_to(host, "stock")


@pytest.fixture(scope="module")
def debian(host):
    yield from copy_to(host, "debian")


def read_until(vm, text):
    shown = b""
    while not shown.endswith(text):
        shown += vm.stdout.read(1) or pytest.fail(shown.decode(errors="replace")[-6000:])
    return shown.decode(errors="replace")


@contextlib.contextmanager
def tap(host, *options):
    """A TAP device whose host end is 10.98.0.1."""
    host.run("ip", "tuntap", "add", "stock0", "mode", "tap", *options)
    try:
        host.run("ip address add 10.98.0.1/24 dev stock0 && ip link set stock0 up")
        yield "stock0"
    finally:
        host.run("ip link delete stock0")


def refusal_of(host, *flags):
    result = host.run("hutch", "vm", *flags, check=False)
    assert result.returncode == 1, result.stderr
    return result.stderr


def test_it_boots_a_kernel_with_drives_and_a_console(host):
    disk = host.make_dir() / "disk"
    host.run("truncate", "--size", "1M", disk)
    flags = [*KERNEL, *ROOT_DRIVE, "--drive", disk, "--append", "quiet root=/dev/vda init=/bin/sh"]
    with host.spawn("hutch", "vm", *flags) as vm:
        # The guest's driver throws away what was typed before it started.
        read_until(vm, b"# ")
        assert "is in use" in refusal_of(host, *KERNEL, "--drive", f"{disk}:ro")
        vm.stdin.write(b"mount -t devtmpfs dev /dev; echo $((6 * 7)) >/dev/vdb; sync; reboot -f\n")
        assert b"Restarting system" in vm.stdout.readall()
        assert vm.wait() == 0
    assert host.read(disk).startswith(b"42\n\0")


@pytest.mark.full
def test_a_kernel_runs_its_initrd_and_a_panic_is_its_status(host):
    folder = host.make_dir()
    # The agent is a static program that says so when it cannot find its disks.
    host.run(f"cd {folder} && cp {BUILD}/hutch-agent init && echo init | cpio -oH newc >initrd")
    with_initrd = host.run("hutch", "vm", *KERNEL, "--initrd", folder / "initrd")
    assert "the boot failed" in with_initrd.stdout

    without_root = host.run("hutch", "vm", *KERNEL, "--append", "quiet", check=False)
    assert without_root.returncode == 3
    assert "root=/dev/vda" in without_root.stderr


def test_a_distributions_bzimage_has_its_vcpus_a_disk_and_a_tap_and_powers_off(host, stock):
    disk = host.make_dir() / "disk"
    host.run("truncate", "--size", "1M", disk)
    line = (
        "echo cpus=$(nproc) >/dev/vda; sync; ip address add 10.98.0.2/24 dev eth0;"
        " ip link set eth0 up; ping -c 1 -W 60 10.98.0.1; echo waiting; read _; poweroff -f"
    )
    flags = ["--kernel", stock / "vmlinuz", "--initrd", stock / "initramfs", "--cpus", "2"]
    flags += ["--memory", "256M", "--drive", disk]
    flags += ["--append", f'quiet cryptomgr.notests -- "{line}"']
    with (
        tap(host, "multi_queue") as device,
        host.spawn("hutch", "vm", *flags, "--tap", device) as vm,
    ):
        assert "1 packets received" in read_until(vm, b"waiting\r\n")
        assert "is in use" in refusal_of(host, *KERNEL, "--tap", device)
        vm.stdin.write(b"\n")
        assert b"Power down" in vm.stdout.readall()
        assert vm.wait() == 0
    assert host.read(disk).startswith(b"cpus=2\n\0")


def test_what_cannot_be_booted_or_used_is_named(host, stock):
    folder = host.make_dir()
    host.write(folder / "disk", b"QFI\xfb\0\0\0\3".ljust(4096, b"\0"))
    host.write(folder / "vmlinux.gz", gzip.compress(b"kernel"))
    host.run(f"head -c 1000000 {stock}/vmlinuz >{folder}/short")
    assert "a qcow2 image" in refusal_of(host, *KERNEL, "--drive", folder / "disk")
    assert "no network device" in refusal_of(host, *KERNEL, "--tap", "nothing0")
    assert "not a TAP device" in refusal_of(host, *KERNEL, "--tap", "lo")
    # The drive is taken, and so the kernel is looked at.
    raw = ["--drive", f"{folder}/disk:raw:ro"]
    assert "gzip" in refusal_of(host, "--kernel", folder / "vmlinux.gz", *raw)
    assert "as an initrd is" in refusal_of(host, "--kernel", stock / "initramfs")
    assert "cut short" in refusal_of(host, "--kernel", folder / "short")


def test_a_kernel_that_crashes_at_once_is_a_failure_and_no_reboot(host):
    image = bytearray((BUILD / "guests/stock/vmlinuz").read_bytes())
    entry = (image[0x1F1] + 1) * 512 + 0x200
    image[entry : entry + 2] = b"\x0f\x0b"  # ud2
    broken = host.make_dir() / "vmlinuz"
    host.write(broken, bytes(image))
    result = host.run("hutch", "vm", "--kernel", broken, check=False)
    assert (result.returncode, "before it printed anything" in result.stderr) == (3, True)


@pytest.mark.full
@pytest.mark.parametrize(
    ("flags", "advice"),
    [([], "needs its initrd too"), (["--initrd", "initrd.img"], "such as root=/dev/vda")],
)
def test_debians_kernel_without_its_root_gets_a_diagnosis(host, debian, flags, advice):
    flags = ["--kernel", "vmlinuz", "--append", "quiet", *flags]
    result = host.run("env", "-C", debian, "hutch", "vm", *flags, check=False, timeout=800)
    assert (result.returncode, advice in result.stderr) == (3, True), result.stderr


@pytest.mark.full
@pytest.mark.timeout(2400)
def test_debian_boots_to_systemds_login_uses_its_disk_and_a_tap_and_powers_off(host, debian):
    root = debian / "root.img"
    flags = ["--kernel", debian / "vmlinuz", "--initrd", debian / "initrd.img", "--cpus", "2"]
    flags += ["--drive", root, "--append", "root=/dev/vda rw"]
    with tap(host) as device, host.spawn("hutch", "vm", *flags, "--tap", device) as vm:
        assert "Debian GNU/Linux 13" in read_until(vm, b" login: ")
        vm.stdin.write(b"root\n")
        read_until(vm, b":~# ")
        vm.stdin.write(
            b"ip address add 10.98.0.2/24 dev eth0; ip link set eth0 up; ping -c 1 -W 60 10.98.0.1;"
            b" echo $(cat /proc/1/comm /etc/debian_version) cpus=$(nproc) $(uname -r) >/note;"
            b" poweroff\n"
        )
        shown = vm.stdout.readall()
        assert b"1 received" in shown and b"Power down" in shown, shown[-4000:]
        assert vm.wait() == 0
    note = host.run("/usr/sbin/debugfs", "-R", "cat /note", root).stdout
    assert note.startswith("systemd 13.") and " cpus=2 " in note and "-cloud-amd64" in note
