#include "base/fail.h"
#include "base/random.h"
#include "base/size.h"
#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

// Prints bytes a second. It goes around the guest's page cache, one request at a time.
constexpr const char* kDiskProgram = R"(
import mmap, os, random, sys, time
file = os.open("blocks", os.O_RDWR | os.O_CREAT | os.O_DIRECT)
def measure(transfer, size, offsets):
    buffer = mmap.mmap(-1, size)
    buffer.write(os.urandom(size))
    start = time.perf_counter()
    for offset in offsets:
        assert transfer(file, [buffer], offset) == size
    print(int(size * len(offsets) / (time.perf_counter() - start)))
in_order = range(0, 64 << 20, 1 << 20)
scattered = random.Random(1).sample(range(0, 64 << 20, 4096), 500)
steps = [
    (os.pwritev, 1 << 20, in_order),
    (os.preadv, 1 << 20, in_order),
    (os.pwritev, 4096, scattered),
    (os.preadv, 4096, scattered),
]
for step in sys.argv[1].split():
    measure(*steps[int(step)]))";

}  // namespace

void file_throughput(Trial& trial) {
  std::string contents(32 * kMiB, '\0');
  fill_random(to_mutable_bytes(contents));
  const std::unique_ptr<Guest> guest = trial.subject().create();
  trial.recorder().time_transfer(rate("upload", "writing a 32 MiB file"), contents.size(),
                                 [&] { guest->write_file("random", contents); });
  std::string returned;
  trial.recorder().time_transfer(rate("download", "reading a 32 MiB file"), contents.size(),
                                 [&] { returned = guest->read_file("random"); });
  if (returned != contents) {
    fail(ErrorCode::kInternal, "a file came back from the guest changed");
  }
}

void disk_throughput(Trial& trial) {
  if (!trial.has("python3")) {
    return;
  }
  const std::vector metrics{
      rate("disk_write", "disk: writing 1 MiB blocks in order"),
      rate("disk_read", "disk: reading 1 MiB blocks in order"),
      rate("disk_random_write", "disk: writing 4 KiB blocks at random"),
      rate("disk_random_read", "disk: reading 4 KiB blocks at random"),
  };
  trial.record_own_figures(*trial.subject().create(), {"python3", "-c", kDiskProgram}, metrics);
}

}  // namespace hutch::bench
