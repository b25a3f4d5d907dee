import json

from harness.api import DEFAULT
from harness.waiting import TIMEOUT

# The shape that the other tests have made a template of.
SIZE = {"cpu_count": DEFAULT["cpus"], "memory_mb": 1024}
PATIENT = {"request_timeout": TIMEOUT}


def sh(box, line, **options):
    return box.commands.run(line, timeout=0, **options).stdout.removesuffix("\n")


def new_key(service, owner):
    key = json.loads(service.cli("key", "create", owner, "--json").stdout)
    return key["id"], key["token"]
