"""Which pages of the host's memory the sandboxes of different tenants have in common."""

import pytest


def mapped_files(service, sandbox):
    """The inodes of the stored files that its monitor maps."""
    maps = service.host.read(f"/proc/{service.sandbox(sandbox.id).monitor_pid()}/maps").decode()
    return {line.split()[4] for line in maps.splitlines() if "/layers/" in line}


def test_each_tenant_maps_its_own_copy_of_the_image_and_the_template(service, sandbox, new_tenant):
    ann, bob = new_tenant(), new_tenant()
    first, second, third = ann.create(), ann.create(), bob.create()
    of_ann, of_bob = mapped_files(service, first), mapped_files(service, third)
    assert len(of_ann) >= 2
    assert mapped_files(service, second) == of_ann
    assert not of_ann & of_bob
    assert not (of_ann | of_bob) & mapped_files(service, sandbox)

    # A copy is only a cache.
    third.write("note", b"kept")
    third.call("POST", "/pause")
    service.host.run(f"rm {service.home}/layers/*.copy")
    assert third.read("note") == b"kept"
    assert not mapped_files(service, third) & (of_ann | mapped_files(service, sandbox))


@pytest.mark.full
def test_tenants_that_trust_each_other_share_pages(service, restart_with, new_tenant):
    restart_with("--share-pages")
    of_ann, of_bob = (mapped_files(service, new_tenant().create()) for _ in range(2))
    assert of_ann == of_bob != set()
