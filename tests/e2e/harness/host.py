import signal
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from subprocess import DEVNULL, PIPE

from .waiting import TIMEOUT


def as_argv(command):
    """One string is a shell line, and anything else is a list of arguments."""
    if len(command) == 1 and isinstance(command[0], str):
        return ["sh", "-c", command[0]]
    return [str(word) for word in command]


def printed_by(ended):
    return f"stdout: {ended.stdout!s:.4000}\nstderr: {ended.stderr!s:.4000}"


def run_captured(argv, input, check, text, **options):
    """subprocess.run with no inherited stdin, and a failure that shows what was printed."""
    options.setdefault("timeout", TIMEOUT)
    if text:
        options.update(encoding="utf-8", errors="replace")
    if input is None:
        options.setdefault("stdin", DEVNULL)
    options.setdefault("stdout", PIPE)
    try:
        result = subprocess.run(argv, input=input, stderr=PIPE, check=False, **options)
    except subprocess.TimeoutExpired as error:
        error.add_note(printed_by(error))
        raise
    if check and result.returncode != 0:
        raise AssertionError(f"{argv} exited with {result.returncode}\n{printed_by(result)}")
    return result


class Process:
    """A program running on a Host. `stdin` and `stdout` are byte pipes, and `pid` is the host's."""

    def __init__(self, host, argv, stderr):
        self._host = host
        announced = ["sh", "-c", 'echo $$; exec "$@"', "sh", *argv]
        self._local = subprocess.Popen(
            host.wrap(announced), stdin=PIPE, stdout=PIPE, stderr=stderr, bufsize=0
        )
        self.stdin, self.stdout = self._local.stdin, self._local.stdout
        self.pid = int(self.stdout.readline())

    def running(self):
        return self._local.poll() is None

    def signal(self, number):
        self._host.run("kill", f"-{number}", self.pid, check=False)

    def wait(self, timeout=TIMEOUT):
        """The exit status, or 128 and the signal's number."""
        status = self._local.wait(timeout)
        return status if status >= 0 else 128 - status

    def kill(self):
        if self.running():
            self.signal(signal.SIGKILL)
        self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.stdin.close()
        self.stdout.close()


class Host(ABC):
    """The machine that services run on: it has /dev/kvm, and no route out.

    Commands run as root, see the checkout at its own path, and have build/ first on their PATH.
    """

    # Survives a power cut.
    state_dir: Path

    def run(self, *command, input=None, check=True, text=True, **options):
        """Runs a shell line or an argv to its end, and returns a CompletedProcess."""
        return run_captured(self.wrap(as_argv(command)), input, check, text, **options)

    def spawn(self, *command, stderr=None):
        """Starts a shell line or an argv. Use the Process in a `with`, which kills it."""
        return Process(self, as_argv(command), stderr)

    def make_dir(self):
        """A new, empty folder that survives a power cut."""
        return Path(self.run("mktemp", "-d", "-p", self.state_dir).stdout.strip())

    def write(self, path, content):
        data = content.encode() if isinstance(content, str) else content
        self.run("sh", "-c", 'cat >"$0"', path, input=data, text=False)

    def read(self, path):
        return self.run("cat", path, text=False).stdout

    @abstractmethod
    def wrap(self, argv):
        """The command line that runs `argv` on this host."""

    @abstractmethod
    def reach_socket(self, path):
        """A path for the tests that leads to a Unix socket on the host, until the power is cut."""

    @abstractmethod
    def reach_port(self, port, local_port=None):
        """A port of the tests' 127.0.0.1 that leads to `port` of the host's, likewise."""

    @abstractmethod
    def boot(self):
        pass

    @abstractmethod
    def cut_power(self):
        pass
