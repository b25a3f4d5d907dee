"""The image as memory that all guests share."""

# Has the disk read straight from a mapping of the image, and changes a private page of it.
USE_MAPPING = """
import mmap, os
source = open("/usr/bin/perl", "rb")
mapped = mmap.mmap(source.fileno(), 1 << 20, access=mmap.ACCESS_COPY)
os.write(os.open("copy", os.O_WRONLY | os.O_CREAT | os.O_DIRECT), mapped)
assert open("copy", "rb").read() == source.read(1 << 20)
mapped[8192:8196] = b"mine"
assert os.pread(source.fileno(), 4, 8192) != b"mine" == mapped[8192:8196]
"""


def cached_mebibytes(sandbox):
    return int(sandbox.sh("grep ^Cached: /proc/meminfo").split()[1]) / 1024


def test_a_program_that_was_never_warmed_costs_no_copy(default_sandbox):
    before = cached_mebibytes(default_sandbox)
    assert default_sandbox.sh("perl -e 'print 6 * 7'") == "42"
    assert int(default_sandbox.sh("cat $(gcc -print-prog-name=cc1) | wc -c")) > 20 << 20
    assert cached_mebibytes(default_sandbox) - before < 2
    assert default_sandbox.exec(["python3", "-c", USE_MAPPING]).status == 0


def test_root_in_the_guest_cannot_change_the_image(sandbox):
    before = sandbox.sh("sudo md5sum /dev/pmem0")
    overwrite = "blockdev --setrw /dev/pmem0; dd if=/dev/zero of=/dev/pmem0 count=8 conv=fsync"
    sandbox.sh(f"sudo sh -c '{overwrite}; echo 3 >/proc/sys/vm/drop_caches'")
    assert sandbox.sh("sudo md5sum /dev/pmem0") == before
