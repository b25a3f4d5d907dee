#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

// Prints bytes a second. It goes around the guest's page cache, one request at a time.
constexpr const char* kDiskProgram = R"(
import mmap, os, random, time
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
measure(os.pwritev, 1 << 20, in_order)
measure(os.preadv, 1 << 20, in_order)
measure(os.pwritev, 4096, scattered)
measure(os.preadv, 4096, scattered))";

}  // namespace

void file_throughput(Trial& trial) {
  std::string contents(32 * kMiB, '\0');
  fill_random(to_mutable_bytes(contents));
  const auto bytes = static_cast<double>(contents.size());
  const std::unique_ptr<Guest> guest = trial.subject().create();
  trial.record(rate("upload", "writing a 32 MiB file"),
               bytes / seconds_of([&] { guest->write_file("random", contents); }));
  std::string returned;
  trial.record(rate("download", "reading it back"),
               bytes / seconds_of([&] { returned = guest->read_file("random"); }));
  if (returned != contents) {
    fail(ErrorCode::kInternal, "a file came back from the guest changed");
  }
}

void disk_throughput(Trial& trial) {
  if (!trial.has("python3")) {
    return;
  }
  const std::array metrics{
      rate("disk_write", "disk: writing 1 MiB blocks in order"),
      rate("disk_read", "disk: reading them"),
      rate("disk_random_write", "disk: writing 4 KiB blocks at random"),
      rate("disk_random_read", "disk: reading them"),
  };
  const std::string output = trial.subject().create()->run({"python3", "-c", kDiskProgram});
  const std::vector<std::string_view> lines = split(output, '\n');
  for (size_t index = 0; index < metrics.size(); ++index) {
    trial.record(metrics.at(index), parse_figure(lines.at(index)));
  }
}

}  // namespace hutch::bench
