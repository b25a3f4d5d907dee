"""Every byte of memory, disks and volumes, checked against a model, on a host under pressure."""

import signal

import pytest
from harness import BUILD, Service

from .pressure import WITH_MERGING, swapping
from .world import HUGE_PAGE, MEMORY, PAGES, World


def zero_scattered_pages_under_pressure(world):
    """A restore copies short runs into huge pages, and a split replaces those that hold zeros."""
    guest = world.create()
    guest.fill(MEMORY, (0, PAGES[MEMORY], 1, 0))
    high = guest.sh("sed -n '/zone  *Normal/,$s/nr_zone_.*_anon//p' /proc/zoneinfo")
    assert sum(map(int, high.split())) >= PAGES[MEMORY]

    scattered = (0, PAGES[MEMORY] // 16, 16)
    guest.fill(MEMORY, (*scattered, 170), (HUGE_PAGE, 40, 1, 171))
    guest.pause()
    guest.fill(MEMORY, (*scattered, 0))
    world.pressure.split()
    world.pressure.merge(into_zero_page=False)
    world.fork(guest)
    world.pressure.reclaim()
    for each in world.guests:
        each.check()


def run_model(host, log, seed, steps):
    service = Service(host, host.make_dir(), log, prefix=WITH_MERGING)
    service.start()
    with swapping(host) as pressure:
        try:
            world = World(service, pressure, seed)
            zero_scattered_pages_under_pressure(world)
            for _ in range(steps):
                world.step()
            for guest in world.guests:
                guest.check()
            pressure.check_that_all_took_effect()
        finally:
            print(log.read_text()[-3000:])
            service.revive()
            service.stop_sandboxes()
            service.stop(signal.SIGKILL)
            host.run("rm", "-r", service.home)


def test_guests_agree_with_the_model(emulated, tmp_path):
    run_model(emulated, tmp_path / "service.log", seed=1, steps=10)


@pytest.mark.full
@pytest.mark.timeout(7200)
@pytest.mark.parametrize(
    ("options", "seed", "steps"),
    [([], 2, 750), (["--kernel", BUILD / "hosts/linux-6.1"], 3, 250)],
    ids=["linux-6.12", "linux-6.1"],
)
def test_guests_agree_with_the_model_for_long(boot_host, tmp_path, options, seed, steps):
    run_model(boot_host(*options), tmp_path / "service.log", seed, steps)
