"""What a monitor could do if its guest took it over. All its targets are the test's own."""

import subprocess

import pytest
from harness import BUILD

# What becomes of each attempt under the whole confinement.
ATTEMPTS = {
    "open": "killed",
    "connect": "killed",
    "execute": "killed",
    "signal": "killed",
    "write-layer": "refused",
    "map-layer": "refused",
    "reopen-layer": "killed",
    "ring-open": "killed",
    "ring-write-layer": "killed",
}


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_each_layer_of_the_confinement_stops_it(attempt, tmp_path):
    def outcome(confinement):
        for name in ("file", "layer"):
            (tmp_path / name).write_text("whole")
        argv = [BUILD / "tests/confinement/confined", attempt, confinement, tmp_path]
        return subprocess.run(argv, capture_output=True, text=True, check=True).stdout.strip()

    assert outcome("none") == "succeeded"
    assert outcome("namespaces") == "refused"
    assert outcome("seccomp") == ATTEMPTS[attempt]
    assert (tmp_path / "layer").read_text() == "whole"


def test_a_monitor_may_yield_as_the_cpp_library_does_on_a_contended_lock(tmp_path):
    (tmp_path / "layer").touch()
    argv = [BUILD / "tests/confinement/confined", "yield", "seccomp", tmp_path]
    assert subprocess.check_output(argv, text=True) == "succeeded\n"
