#include <algorithm>
#include <array>
#include <future>
#include <thread>

#include "base/format.h"
#include "base/host_clock.h"
#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

// A small task of an agent's: compile a program, pass its output through Node and pandas, and
// commit the lot.
constexpr const char* kTask = R"sh(set -e
mkdir task && cd task
cat >squares.c <<'END'
#include <stdio.h>
int main(void) {
  for (int n = 1; n <= 1000; ++n) printf("%d\n", n * n);
}
END
gcc -O2 -o squares squares.c
./squares | node -e '
const squares = fs.readFileSync(0, "utf8").trim().split("\n");
fs.writeFileSync("squares.csv", "digit,square\n" + squares.map(n => `${n % 10},${n}\n`).join(""))'
git init --quiet
git add .
git -c user.name=bench -c user.email=bench@localhost commit --quiet --message squares
python3 -c '
import pandas
print(pandas.read_csv("squares.csv").groupby("digit").square.sum().sum())')sh";

bool can_do_task(Trial& trial) {
  return std::ranges::all_of(std::array{"gcc", "node", "git", "python3"},
                             [&](const char* program) { return trial.has(program); });
}

std::unique_ptr<Guest> make_used_guest(Trial& trial) {
  std::unique_ptr<Guest> guest = trial.subject().create();
  run_probe(*guest, {.argv = {"sh", "-c", kTask}, .output = "333833500\n"});
  return guest;
}

double private_memory_of(Guest& guest) {
  return static_cast<double>(guest.footprint().private_memory);
}

// Rests a guest on a thread of its own. Destroying this ends the rest and the guest.
class Rest {
 public:
  Rest(std::unique_ptr<Guest> guest, std::chrono::seconds length) {
    std::packaged_task<double(std::stop_token)> task(
        [guest = std::move(guest), length](const std::stop_token& stop) mutable {
          const std::unique_ptr<Guest> resting = std::move(guest);
          HostClock::real().sleep_for(length, stop);
          return private_memory_of(*resting);
        });
    memory_ = task.get_future();
    thread_ = std::jthread(std::move(task));
  }

  // The guest's private memory at the end of the rest.
  double await(const Recorder& recorder) {
    while (memory_.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
      recorder.check_in();
    }
    return memory_.get();
  }

 private:
  std::future<double> memory_;
  std::jthread thread_;
};

}  // namespace

void used_sandbox(Trial& trial) {
  if (!can_do_task(trial)) {
    return;
  }
  const std::unique_ptr<Guest> guest = make_used_guest(trial);
  if (trial.traits().has_footprints) {
    trial.record(size("used_memory", "private memory of a used sandbox"),
                 private_memory_of(*guest));
  }
  if (!trial.traits().can_save) {
    return;
  }
  // Only a guest's first save has the task's changes to write, so the pause and the fork each get
  // a guest of their own.
  if (trial.wants("used_fork")) {
    trial.time_fork(duration("used_fork", "fork of a used sandbox"), *guest, 1, trial.probe());
  }
  if (trial.wants("used_wake")) {
    const std::unique_ptr<Guest> second =
        trial.wants("used_fork") ? make_used_guest(trial) : nullptr;
    Guest& unsaved = second ? *second : *guest;
    const Saved saved =
        trial.time_pause(duration("used_pause", "pause of a used sandbox"), unsaved);
    trial.record(size("used_pause_bytes", "written by the pause of a used sandbox"),
                 static_cast<double>(saved.written));
    trial.time_wake(duration("used_wake", "wake of a used sandbox"), unsaved);
  }
}

// Only for services: a peer has no balloon, so a rest cannot shrink it.
void used_sandbox_at_rest(Trial& trial) {
  if (!trial.traits().is_service || !trial.traits().has_footprints || !can_do_task(trial)) {
    return;
  }
  const std::chrono::seconds length(trial.workload().rest_seconds);
  std::vector<Rest> rests;
  while (rests.size() < trial.workload().rounds) {
    trial.recorder().check_in();
    std::unique_ptr<Guest> guest = make_used_guest(trial);
    trial.record(size("unrested_memory", "private memory of a used sandbox, before its rest"),
                 private_memory_of(*guest));
    rests.emplace_back(std::move(guest), length);
  }
  for (Rest& rest : rests) {
    trial.record(size("rested_memory",
                      fmt::format("private memory of a used sandbox, after {} s", length.count())),
                 rest.await(trial.recorder()));
  }
}

}  // namespace hutch::bench
