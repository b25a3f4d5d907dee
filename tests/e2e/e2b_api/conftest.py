import httpx
import pytest
from e2b import Sandbox
from harness.waiting import TIMEOUT

from .front_end import SIZE


@pytest.fixture(autouse=True)
def variables(e2b_variables):
    return e2b_variables


@pytest.fixture
def box():
    return Sandbox.create(**SIZE)


@pytest.fixture
def web(variables):
    """Plain HTTP to the listener, with no key."""
    with httpx.Client(base_url=variables["E2B_API_URL"], trust_env=False, timeout=TIMEOUT) as web:
        yield web
