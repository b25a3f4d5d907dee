"""Text from a stream of bytes."""

import codecs
from collections.abc import AsyncGenerator
from contextlib import aclosing

from .errors import HutchError

# The guest is untrusted, so the length of a line is bounded.
_LONGEST_LINE = 64 << 20


async def decode(chunks: AsyncGenerator[bytes, None]) -> AsyncGenerator[str, None]:
    """Decodes UTF-8 as it arrives. A character may span two chunks."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    async with aclosing(chunks):
        async for chunk in chunks:
            if text := decoder.decode(chunk):
                yield text
    if text := decoder.decode(b"", final=True):
        yield text


async def split_lines(chunks: AsyncGenerator[bytes, None]) -> AsyncGenerator[str, None]:
    """The lines of a stream of UTF-8, without their ends."""
    line = bytearray()
    async with aclosing(chunks):
        async for chunk in chunks:
            first, *others = chunk.split(b"\n")
            line += first
            for following in others:
                yield line.removesuffix(b"\r").decode(errors="replace")
                line = bytearray(following)
            if len(line) > _LONGEST_LINE:
                raise HutchError(
                    "a line is over 64 MiB; read the output as bytes", "limit_exceeded"
                )
    if line:
        yield line.decode(errors="replace")
