import socket
import time

# No test is about speed, so this only ends the wait for something that will never happen.
TIMEOUT = 300


def eventually(condition, timeout=TIMEOUT, interval=0.2):
    """Calls `condition` until it gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still {result!r} after {timeout} s")
        time.sleep(interval)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
