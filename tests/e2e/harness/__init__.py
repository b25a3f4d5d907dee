"""What the end-to-end tests drive Hutch with. conftest.py hands these out as fixtures."""

from .api import Api, ApiError, Result, Sandbox, refusal
from .cli import Cli
from .host import Host, Process
from .paths import BUILD, ROOT
from .service import Service
from .waiting import eventually, free_port

__all__ = [
    "BUILD",
    "ROOT",
    "Api",
    "ApiError",
    "Cli",
    "Host",
    "Process",
    "Result",
    "Sandbox",
    "Service",
    "eventually",
    "free_port",
    "refusal",
]
