import secrets

import pytest
from harness import Api, Cli, Service


class KeyHolder:
    """Calls a service as the holder of an API key. It follows the service through restarts."""

    create = Service.create
    sandbox = Service.sandbox

    def __init__(self, service, key):
        self._service = service
        self.key = key
        self.name = key["owner"]
        self.cli = Cli(lambda: {"HUTCH_URL": service.url, "HUTCH_API_KEY": key["token"]})
        self._api = self._of = None

    @property
    def api(self):
        if self._api is None or self._of is not self._service.api:
            self.close()
            self._of = self._service.api
            self._api = Api(self._service.socket)
            self._api.headers["Authorization"] = f"Bearer {self.key['token']}"
        return self._api

    def close(self):
        if self._api is not None:
            self._api.close()


@pytest.fixture
def holder_of(service):
    holders = []

    def make(key):
        holders.append(KeyHolder(service, key))
        return holders[-1]

    yield make
    for holder in holders:
        holder.close()
        service.api.delete(f"/v1/keys/{holder.key['id']}")


@pytest.fixture
def new_tenant(service, holder_of):
    """Makes a tenant that no other test has, even on a host that was kept."""

    def make():
        name = f"team-{secrets.token_hex(4)}"
        return holder_of(service.api.call("POST", "/v1/keys", {"owner": name}))

    return make


@pytest.fixture
def tenant(new_tenant):
    return new_tenant()
