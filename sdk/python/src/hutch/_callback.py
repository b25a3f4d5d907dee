import inspect
from collections.abc import Callable


async def notify(callback: Callable[..., object] | None, *arguments: object) -> None:
    """Calls a user's function, which may be `async def`."""
    if callback and inspect.isawaitable(result := callback(*arguments)):
        await result
