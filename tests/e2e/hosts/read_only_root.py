"""Usage, as root: read_only_root.py FILE HOME ARGUMENT...

Runs FILE as ./job, as an ordinary user, in a read-only root that has only that file, /proc,
/dev/kvm and HOME, which is writable and noexec. There is no network.
"""

import ctypes
import os
import subprocess
import sys
import tempfile

SYS_PIVOT_ROOT = 155
MNT_DETACH = 2
USER = 1000
LAY_OUT = f"""
mount -t tmpfs -o mode=755 root "$0" && cd "$0" && mkdir dev proc home && mount -t proc proc proc
mknod -m 666 dev/kvm c 10 232 && touch job && mount -B "$1" job
chown {USER} "$2" && mount -B "$2" home && mount -o remount,bind,noexec home
mount -o remount,ro .
"""


def run_inside(root, file, home, *arguments):
    subprocess.run(["sh", "-ec", LAY_OUT, root, file, home], check=True)
    libc = ctypes.CDLL(None)
    os.chdir(root)
    assert libc.syscall(SYS_PIVOT_ROOT, b".", b".") == 0
    assert libc.umount2(b".", MNT_DETACH) == 0
    assert sorted(os.listdir("/")) == ["dev", "home", "job", "proc"]
    as_user = {"user": USER, "group": USER, "extra_groups": [], "env": {"HOME": "/home"}}
    return subprocess.run(["./job", *arguments], **as_user).returncode


if os.getpid() == 1:
    sys.exit(run_inside(*sys.argv[1:]))
with tempfile.TemporaryDirectory() as folder:
    alone = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"]
    sys.exit(subprocess.run([*alone, sys.executable, __file__, folder, *sys.argv[1:]]).returncode)
