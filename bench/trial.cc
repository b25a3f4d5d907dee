#include "bench/trial.h"

#include <thread>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"

namespace hutch::bench {

void Trial::time(const Metric& metric, const std::function<void()>& action) {
  record(metric, seconds_of(action) * 1000);
}

void Trial::time_start(const Metric& metric, Start how, const Probe& probe) {
  if (has(probe.argv.front())) {
    const Subject::Starter start = subject_.prepare(how);
    std::unique_ptr<Guest> guest;
    time(metric, [&] {
      guest = start();
      run_probe(*guest, probe);
    });
  }
}

Guest& Trial::kept_guest(std::string_view purpose, const std::function<void(Guest&)>& prepare) {
  std::unique_ptr<Guest>& guest = kept_guests_[purpose];
  if (!guest) {
    guest = subject_.create();
    if (prepare) {
      prepare(*guest);
    }
  }
  return *guest;
}

bool Trial::has(const std::string& program) {
  if (!programs_.contains(program)) {
    const std::string path =
        subject_.create()->run({"sh", "-c", R"(command -v "$0" || :)", program});
    programs_[program] = !path.empty();
  }
  return programs_[program];
}

void run_probe(Guest& guest, const Probe& probe) {
  const std::string output = guest.run(probe.argv);
  if (output != probe.output) {
    fail(ErrorCode::kInternal, "{} printed {} in the guest, and not {}", probe.argv.front(),
         quote(output), quote(probe.output));
  }
}

double parse_figure(std::string_view text) {
  const std::optional<int64_t> figure = parse_integer<int64_t>(trim(text));
  if (!figure) {
    fail(ErrorCode::kMalformedData, "the guest printed {}, and not a figure", quote(text));
  }
  return static_cast<double>(*figure);
}

// The service answers a stop before the VM is torn down, which takes tens of milliseconds more.
void let_host_settle() {
  std::this_thread::sleep_for(std::chrono::milliseconds(150));
}

double seconds_of(const std::function<void()>& action) {
  let_host_settle();
  const Clock::time_point start = Clock::now();
  action();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace hutch::bench
