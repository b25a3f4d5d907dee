#include "bench/scenarios/scenarios.h"
#include "hutch/units.h"

namespace hutch::bench {
namespace {

// Changes 10 MB of the disk, and as much of the page cache.
void change_ten_megabytes(Guest& guest) {
  write_random_file(guest, "changed", 100, 100'000);
}

}  // namespace

void pause_and_wake(Trial& trial) {
  if (!trial.traits().can_save) {
    return;
  }
  const std::unique_ptr<Guest> guest = trial.subject().create();
  change_ten_megabytes(*guest);
  const Saved changed = trial.time_pause(duration("pause", "pause after 10 MB of change"), *guest);
  trial.record(size("pause_bytes", "written by a pause after 10 MB of change"),
               static_cast<double>(changed.written));
  trial.time_wake(duration("wake", "wake"), *guest);
  if (trial.wants("pause_unchanged")) {
    const Saved again = trial.time_pause(duration("pause_unchanged", "pause again"), *guest);
    trial.record(size("pause_unchanged_bytes", "written by pausing again"),
                 static_cast<double>(again.written));
  }
}

void wake_from_disk(Trial& trial) {
  if (!trial.traits().can_save || !trial.traits().is_inspectable) {
    return;
  }
  const std::unique_ptr<Guest> guest = trial.subject().create();
  change_ten_megabytes(*guest);
  guest->pause();
  // Pages stay in the cache while the ending monitor has them mapped.
  let_host_settle();
  guest->evict();
  trial.time_wake(duration("wake_cold", "wake from disk"), *guest);
  trial.record(size("pause_cold_bytes", "written by a pause after a wake from disk"),
               static_cast<double>(guest->pause().written));
}

void wake_after_cycles(Trial& trial) {
  if (!trial.traits().is_service) {
    return;
  }
  Guest& guest = trial.kept_guest("old", [&](Guest& young) {
    change_ten_megabytes(young);
    for (int cycle = 0; cycle < 100; ++cycle) {
      trial.recorder().check_in();
      young.pause();
      young.wake();
      young.run({"sh", "-c", "date >>visits"});
    }
    young.pause();
  });
  trial.time_wake(duration("wake_old", "wake after 100 cycles"), guest);
  guest.pause();
}

void stored_bytes(Trial& trial) {
  if (!trial.traits().is_service) {
    return;
  }
  const std::unique_ptr<Guest> guest = trial.subject().create();
  write_random_file(*guest, "random", 800, 128 * kKiB);
  trial.record(size("stored_file", "stored, paused with a 100 MiB file"),
               static_cast<double>(guest->pause().stored));
  guest->wake();
  guest->run({"rm", "random"});
  trial.record(size("stored_deleted", "stored, paused after deleting the file"),
               static_cast<double>(guest->pause().stored));
}

}  // namespace hutch::bench
