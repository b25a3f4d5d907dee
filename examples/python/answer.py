"""Runs a command in a sandbox through libhutch and ctypes, with no service.

    python3 answer.py

If Hutch is not installed in /usr, set LD_LIBRARY_PATH to the folder of libhutch.so.0.
"""

import contextlib
from collections.abc import Iterator
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_int32,
    c_size_t,
    c_uint64,
    c_void_p,
    cast,
    sizeof,
    string_at,
)

hutch = CDLL("libhutch.so.0")
EPHEMERAL = 1


# A binding needs only the first fields of each struct of <hutch/hutch_c.h>.
class Error(Structure):
    _fields_ = (("code", c_char_p), ("message", c_char_p))


class SandboxOptions(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("image", c_char_p),
        ("memory", c_uint64),
        ("cpus", c_uint64),
        ("flags", c_uint64),
    )


class Command(Structure):
    _fields_ = (("size", c_size_t), ("shell", c_char_p))


class Result(Structure):
    _fields_ = (
        ("exit_code", c_int32),
        ("signal", c_int32),
        ("out", c_void_p),
        ("out_size", c_size_t),
    )


@contextlib.contextmanager
def made_by(name: str, *arguments: object) -> Iterator[c_void_p]:
    """Calls a function whose last argument takes its result, and frees that afterwards."""
    function, made = getattr(hutch, name), c_void_p()
    function.restype = POINTER(Error)
    if error := function(*arguments, byref(made)):
        message = error.contents.message.decode()
        hutch.hutch_free(error)
        raise RuntimeError(message)
    try:
        yield made
    finally:
        hutch.hutch_free(made)


options = SandboxOptions(sizeof(SandboxOptions), b"minimal", 256 << 20, 1, EPHEMERAL)
command = Command(sizeof(Command), b"read n; echo $((n * 7))")
with (
    made_by("hutch_home_open", None) as home,
    made_by("hutch_sandbox_create", home, byref(options), None) as sandbox,
    made_by("hutch_run", sandbox, byref(command), b"6\n", c_size_t(2), None) as ran,
):
    result = cast(ran, POINTER(Result)).contents
    print(string_at(result.out, result.out_size).decode(), end="")
