#include "base/format.h"
#include "base/text.h"
#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

// Leaves a process behind, and prints its pid. That process fills sys.argv[1] bytes of memory with
// pages that all differ, and then ticks. At SIGTERM it writes the nanoseconds of the longest gap
// between two ticks to a FIFO. It ticks each millisecond, or as seldom as it must to use only a
// twentieth of a CPU, since it would otherwise slow the fork on a slow host.
constexpr const char* kTickerProgram = R"(
import mmap, os, signal, sys, time
os.mkfifo("/dev/shm/longest-gap")
ready, tell = os.pipe()
if child := os.fork():
    os.close(tell)
    assert os.read(ready, 1), "the guest has too little memory for this much change"
    print(child, flush=True)
    os._exit(0)
os.setsid()
memory = mmap.mmap(-1, int(sys.argv[1]), mmap.MAP_PRIVATE)
block = bytearray(os.urandom(1 << 20))
while left := len(memory) - memory.tell():
    memoryview(block).cast("Q")[::512] = memoryview(os.urandom(2048)).cast("Q")
    memory.write(memoryview(block)[:left])
used = time.process_time()
for _ in range(20):
    time.sleep(0.001)
interval = max(0.001, time.process_time() - used)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
os.closerange(0, 3)
os.write(tell, b".")
longest, last, is_told_to_end = 0, time.monotonic_ns(), False
while not is_told_to_end:
    is_told_to_end = signal.sigtimedwait([signal.SIGTERM], interval)
    now = time.monotonic_ns()
    longest, last = max(longest, now - last), now
with open("/dev/shm/longest-gap", "w") as result:
    print(longest, file=result)
)";

void time_copies(Trial& trial, const Metric& metric, int count) {
  if (trial.wants(metric.name)) {
    const std::unique_ptr<Guest> parent = trial.subject().create();
    write_random_file(*parent, "/dev/shm/changed", 1000, 100'000);
    trial.time_fork(metric, *parent, count, trial.probe());
  }
}

}  // namespace

void fork_copies(Trial& trial) {
  if (trial.traits().can_save) {
    time_copies(trial, duration("fork_1", "fork after 100 MB of change,"), 1);
    time_copies(trial, duration("fork_10", "10 forks after 100 MB of change,"), 10);
  }
}

void fork_stall(Trial& trial) {
  if (!trial.traits().can_save || !trial.has("python3")) {
    return;
  }
  const uint64_t bytes = trial.workload().changed;
  const std::unique_ptr<Guest> parent = trial.subject().create();
  const std::string ticker(
      trim(parent->run({"python3", "-c", kTickerProgram, std::to_string(bytes)})));
  const std::string what = fmt::format("fork with {} MB changed", bytes / 1'000'000);
  const Guests copy = trial.time_fork(duration("fork_whole", what), *parent, 1, std::nullopt);
  // A stall just after the fork's reply counts too.
  let_host_settle();
  const std::string gap = parent->run(
      {"sh", "-c", R"(kill "$0" && read -r gap </dev/shm/longest-gap && echo "$gap")", ticker});
  trial.record(duration("fork_stall", "the parent's stall in that fork"), parse_figure(gap) / 1e6);
}

}  // namespace hutch::bench
