"""Real package managers, against a mirror with a private certificate authority."""

import pytest

from .guest import change, denials
from .mirror import URL

# The mirror is named in each tool's own configuration, so the commands take no flags.
SET_UP = f"""
    mkdir -p ~/.config/pip
    printf '[global]\\nindex-url = {URL}/simple\\nretries = 0\\n' >~/.config/pip/pip.conf
    printf 'registry={URL}/npm\\nfetch-retries=0\\n' >>~/.npmrc
    printf 'audit=false\\nupdate-notifier=false\\n' >>~/.npmrc
    sudo sh -c 'rm -f /etc/apt/sources.list.d/*
        echo "deb [trusted=yes] {URL}/debian/ ./" >/etc/apt/sources.list
        echo "Acquire::Retries 0;" >/etc/apt/apt.conf.d/retries'
"""

INSTALLS = {
    "pip": ("pip install greeting", "python3 -m greeting"),
    "npm": ("npm install greeting", "node node_modules/greeting"),
    "apt": ("sudo apt-get update && sudo apt-get install greeting", "cat /opt/greeting"),
    "git": (f"git clone {URL}/greeting.git", "cat greeting/README"),
}


@pytest.fixture(scope="module", autouse=True)
def configured(shared_workstation):
    shared_workstation.sh(SET_UP)


@pytest.mark.parametrize(
    "tool", ["git", *(pytest.param(tool, marks=pytest.mark.full) for tool in ("pip", "npm", "apt"))]
)
def test_an_install_works_only_when_its_mirror_is_allowed(world, workstation, tool):
    install, use = INSTALLS[tool]
    change(workstation, allow=["one.test"])
    assert workstation.exec(install, timeoutSeconds=0).status != 0
    assert world.take_seen() == []
    assert "mirror.test" in [denial["name"] for denial in denials(workstation)]

    change(workstation, allow=["mirror.test:443"])
    workstation.sh(install, timeoutSeconds=0)
    assert workstation.sh(use) == f"hello from {tool}"
