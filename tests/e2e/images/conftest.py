import pytest


@pytest.fixture
def images(service, registries):
    """The registries, for a test that starts with no image and leaves none."""
    registries.take_layer_requests()
    yield registries
    service.revive()
    service.stop_sandboxes()
    service.api.call("POST", "/v1/image-prunes", {"all": True})


@pytest.fixture
def stored_files(service):
    """Lists the layers of the catalog's kind, and whatever a pull keeps while it works."""

    def stored_files():
        pattern = r".*/\(layers/.\{64\}\|\(pins\|fetched\|catalog\)/.*\)"
        command = ["find", service.home, "-regextype", "grep", "-regex", pattern]
        return set(service.host.run(*command).stdout.split())

    return stored_files
