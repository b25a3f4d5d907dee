"""E2B's network rules, in which an allow wins."""

from e2b import ALL_TRAFFIC, Sandbox
from e2b_api.front_end import SIZE, sh

from .guest import CURL
from .world import ONE, OTHER


def reached(box):
    urls = (f"http://{ONE}/", "http://one.test/", f"http://{OTHER}/")
    return [sh(box, f"{CURL} {url} || true") != "" for url in urls]


def test_an_allow_opens_part_of_what_is_denied(world, e2b_variables):
    box = Sandbox.create(network={"deny_out": ["203.0.113.0/24"], "allow_out": [OTHER]}, **SIZE)
    assert reached(box)[::2] == [False, True]
    box.update_network({"deny_out": [ALL_TRAFFIC], "allow_out": ["one.test"]})
    assert reached(box)[1:] == [True, False]
    box.update_network({})
    assert reached(box) == [True, True, True]
    assert reached(Sandbox.create(allow_internet_access=False, **SIZE)) == [False] * 3
