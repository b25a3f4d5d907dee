import pytest
from harness.images import prebuilt_image


@pytest.fixture(scope="module")
def interpreter_image(shared_service):
    with prebuilt_image(shared_service, "interpreter"):
        yield
