"""What ./dev does on a distribution that has no apt."""

import os
import subprocess

from harness import ROOT

CHECK = """
source tools/common.sh && source tools/host_packages.sh
has_apt() { false; }
install_packages build assets package test
"""


def check_without_apt(**environment):
    options = {"cwd": ROOT, "env": os.environ | environment, "capture_output": True, "text": True}
    return subprocess.run(["bash", "-c", CHECK], **options)


def test_it_goes_on_when_all_is_installed():
    result = check_without_apt()
    assert (result.returncode, result.stderr) == (0, "")


def test_it_lists_what_is_missing_and_nothing_else():
    result = check_without_apt(PKG_CONFIG_LIBDIR="/nonexistent")
    assert result.returncode == 1
    assert "  liburing (in Debian, liburing-dev)\n" in result.stderr
    assert "meson" not in result.stderr
