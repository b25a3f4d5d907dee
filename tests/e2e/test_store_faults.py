"""The fault injection of tests/faults/, which needs no VM."""

import os
import subprocess

import pytest
from harness import BUILD


@pytest.mark.batch
@pytest.mark.timeout(3600)
def test_a_fault_at_any_system_call_of_the_store_leaves_the_old_state_or_the_new():
    # It makes and deletes a million small files.
    in_memory = os.environ | {"TMPDIR": "/dev/shm"}
    subprocess.run([BUILD / "tests/faults/store_faults"], env=in_memory, check=True)
