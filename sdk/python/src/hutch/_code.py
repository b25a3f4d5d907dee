"""Runs code in a sandbox's interpreter."""

from contextlib import aclosing

from ._callback import notify
from ._events import read_events
from ._guest import Guest
from ._json import from_json, to_json
from ._kept_output import KeptOutput
from ._transport import Call
from .models import CodeError, CodeResult, Execution
from .options import CodeOptions

_MAX_RESULTS = 1000


async def run_code(guest: Guest, code: str, options: CodeOptions) -> Execution:
    settings = {name: value for name, value in options.items() if not name.startswith("on_")}
    chunks = await guest.stream(Call("POST", ["code"], to_json(settings) | {"code": code}))
    output = {"stdout": KeptOutput(), "stderr": KeptOutput()}
    listeners = {"stdout": options.get("on_stdout"), "stderr": options.get("on_stderr")}
    results: list[CodeResult] = []
    error = None
    async with aclosing(read_events(chunks, "the code's output")) as events:
        while (event := await anext(events))["type"] != "end":
            if kept := output.get(event["type"]):
                kept.add(kept.size, event["text"].encode())
                await notify(listeners[event["type"]], event["text"])
            elif event["type"] == "result":
                results.append(from_json(CodeResult, event["result"]))
                await notify(options.get("on_result"), results[-1])
                del results[:-_MAX_RESULTS]
            elif event["type"] == "exception":
                error = from_json(CodeError, event["exception"])
    return Execution(
        text=next((result.text for result in results if result.is_last_value), None),
        stdout=output["stdout"].as_text(),
        stderr=output["stderr"].as_text(),
        results=results,
        error=error,
        timed_out=event["timedOut"],
    )
