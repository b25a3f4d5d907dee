"""This machine's own OpenSSH, git and rsync, against a guest's sshd."""

import subprocess

import pytest
from harness import eventually
from harness.api import DEFAULT

VALUE = 'a "b" \\ $c %d'


@pytest.fixture
def home(tmp_path):
    """Holds Hutch's key."""
    return {"HUTCH_HOME": str(tmp_path / "it's 100% mine")}


def test_hutch_ssh_runs_a_command_and_leaves_what_it_started(service, cli, home):
    box = service.create(**DEFAULT, name="a b", env={"MINE": VALUE, "LINES": "1\n2"})
    script = 'nohup sleep 1000 >/dev/null 2>&1 & cat; echo "$MINE"; id -un; exit 3'
    ran = cli("ssh", "a b", script, input="in\n", env=home, check=False)
    assert (ran.returncode, ran.stdout, ran.stderr) == (3, f"in\n{VALUE}\nuser\n", "")
    eventually(lambda: box.exec("pgrep sshd || ls /dev/shm").stdout == b"")
    box.sh("pgrep -x sleep")
    for user in ("user", "root"):
        ran = cli("ssh", "--user", user, "a b", "--", "-tt", "tty; id -un", env=home)
        assert ran.stdout.startswith("/dev/pts/") and ran.stdout.split()[1] == user


def test_git_scp_and_rsync_work_by_the_config(service, cli, home, tmp_path):
    box = service.create(**DEFAULT, name="Work")
    box.sh("git init -q repo && cd repo && echo hi >a && git add a && git commit -qm first")
    (tmp_path / "config").write_text(cli("ssh-config", env=home).stdout)
    script = """
        GIT_SSH_COMMAND='ssh -F config' git clone -q Work.hutch:/workspace/repo
        scp -q -F config repo/a Work.hutch:copied
        rsync -a -e 'ssh -F config' Work.hutch:copied back"""
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}, check=True)
    assert (tmp_path / "back").read_text() == "hi\n"
    assert cli("ssh-config", "Work", env=home).stdout.startswith('Host Work.hutch\n  User "user"')


def test_an_image_with_no_sshd_says_so(cli, sandbox, home):
    ran = cli("ssh", sandbox.id, "true", env=home, check=False)
    assert ran.returncode == 255 and "install openssh-server" in ran.stderr
