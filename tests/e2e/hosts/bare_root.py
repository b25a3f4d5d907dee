"""Usage, as root: bare_root.py TREE SERVE COMMAND

Makes a root with only /dev, /proc, /sys and /tmp, in namespaces that have no network. Hutch's TREE
is in its /tmp. There it runs the line SERVE, unless that is empty, and then the line COMMAND.
"""

import ctypes
import os
import subprocess
import sys
import tempfile

SYS_PIVOT_ROOT = 155
MNT_DETACH = 2
LAY_OUT = """
mount -t tmpfs root "$0" && cd "$0" && mkdir dev proc sys tmp tmp/hutch
mount -R /dev dev && mount -R /sys sys && mount -t proc proc proc && mount -B "$1" tmp/hutch
ip link set lo up
"""
ENVIRONMENT = {"HUTCH_HOME": "/tmp/home", "PATH": "/tmp/hutch/bin"}


def run_inside(root, tree, serve, command):
    subprocess.run(["sh", "-ec", LAY_OUT, root, tree], check=True)
    libc = ctypes.CDLL(None)
    os.chdir(root)
    assert libc.syscall(SYS_PIVOT_ROOT, b".", b".") == 0
    assert libc.umount2(b".", MNT_DETACH) == 0
    assert sorted(os.listdir("/")) == ["dev", "proc", "sys", "tmp"]
    if serve:
        reader, writer = os.pipe()
        argv = [*serve.split(), "--ready-fd", str(writer)]
        subprocess.Popen(argv, env=ENVIRONMENT, pass_fds=[writer])
        os.close(writer)
        assert os.read(reader, 1)
    return subprocess.run(command.split(), env=ENVIRONMENT).returncode


if os.getpid() == 1:
    sys.exit(run_inside(*sys.argv[1:]))
with tempfile.TemporaryDirectory() as folder:
    alone = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"]
    sys.exit(subprocess.run([*alone, sys.executable, __file__, folder, *sys.argv[1:]]).returncode)
