import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT

from .debian import AS_ROOT


@pytest.fixture(scope="package")
def scratch():
    folder = Path(tempfile.mkdtemp(prefix="hutch-packages-", dir="/var/tmp"))
    folder.chmod(0o755)
    yield folder
    subprocess.run([*AS_ROOT, "rm", "-rf", "--one-file-system", folder], check=True)


@pytest.fixture(scope="package")
def dist(scratch):
    """What `./dev package` makes in a clone of the last commit, which is then deleted."""
    clone = scratch / "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), clone], check=True)
    subprocess.run([clone / "dev", "package"], check=True)
    (clone / "build/dist").rename(scratch / "dist")
    shutil.rmtree(clone)
    return scratch / "dist"


@pytest.fixture(scope="package")
def released():
    """The folder of the last release's programs."""
    subprocess.run([ROOT / "tools/released"], check=True)
    return BUILD / "released/lib/hutch"
