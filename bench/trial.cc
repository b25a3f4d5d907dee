#include "bench/trial.h"

#include <future>

#include "base/fail.h"
#include "base/text.h"
#include "bench/phases.h"

namespace hutch::bench {
namespace {

Metric up_to(Metric metric, const Probe& probe) {
  metric.description += " to " + probe.label;
  return metric;
}

void probe_all(const Guests& guests, const Probe& probe) {
  std::vector<std::future<void>> answers;
  for (const std::unique_ptr<Guest>& guest : guests) {
    answers.push_back(std::async(std::launch::async, [&] { run_probe(*guest, probe); }));
  }
  for (std::future<void>& answer : answers) {
    answer.get();
  }
}

}  // namespace

Probe Trial::probe() const {
  if (workload_.command.empty()) {
    return {"`true`", {"true"}, ""};
  }
  return {"the command", workload_.command};
}

void Trial::time_start(Metric metric, Start how, const Probe& probe) {
  const Subject::Starter start = subject_.prepare(how);
  std::unique_ptr<Guest> guest;
  Clock::time_point ready;
  const auto action = [&] {
    guest = start();
    ready = Clock::now();
    run_probe(*guest, probe);
  };
  recorder_.time(up_to(std::move(metric), probe), action, [&](auto began, auto ended) {
    return with_command(start_phases(traits(), *guest, how, ready - began), ended - ready);
  });
}

void Trial::time_wake(Metric metric, Guest& guest) {
  const Probe first = probe();
  Clock::time_point ready;
  const auto action = [&] {
    guest.wake();
    ready = Clock::now();
    run_probe(guest, first);
  };
  recorder_.time(up_to(std::move(metric), first), action, [&](auto began, auto ended) {
    return with_command(start_phases(traits(), guest, Start::kRestore, ready - began),
                        ended - ready);
  });
}

Guests Trial::time_fork(Metric metric, Guest& parent, int count,
                        const std::optional<Probe>& probe) {
  const Guest::Forker fork = parent.prepare_fork(count);
  Guests copies;
  Clock::time_point ready;
  const auto action = [&] {
    copies = fork();
    ready = Clock::now();
    if (probe) {
      probe_all(copies, *probe);
    }
  };
  recorder_.time(probe ? up_to(metric, *probe) : metric, action, [&](auto began, auto ended) {
    return probe ? with_command(fork_phases(traits(), copies, ready - began), ended - ready)
                 : fork_phases(traits(), copies, ended - began);
  });
  return copies;
}

Saved Trial::time_pause(const Metric& metric, Guest& guest) {
  Saved saved;
  recorder_.time(metric, [&] { saved = guest.pause(); });
  return saved;
}

void Trial::record_own_figures(Guest& guest, std::vector<std::string> argv,
                               const std::vector<Metric>& metrics) {
  argv.emplace_back();
  if (recorder_.is_counting()) {
    for (size_t index = 0; index < metrics.size(); ++index) {
      argv.back() = std::to_string(index);
      recorder_.count_events(metrics[index], [&] { guest.run(argv); });
    }
    return;
  }
  for (size_t index = 0; index < metrics.size(); ++index) {
    argv.back() += fmt::format("{} ", index);
  }
  const std::string output = guest.run(argv);
  const std::vector<std::string_view> lines = split(output, '\n');
  for (size_t index = 0; index < metrics.size(); ++index) {
    const double figure = parse_figure(index < lines.size() ? lines[index] : "");
    record(metrics[index], metrics[index].unit == Unit::kMilliseconds ? figure / 1e6 : figure);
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

void run_probe(Guest& guest, const Probe& probe) {
  const std::string output = guest.run(probe.argv);
  if (probe.output && output != *probe.output) {
    fail(ErrorCode::kInternal, "{} printed {} in the guest, and not {}", probe.argv.front(),
         quote(output), quote(*probe.output));
  }
}

double parse_figure(std::string_view text) {
  const std::optional<int64_t> figure = parse_integer<int64_t>(trim(text));
  if (!figure) {
    fail(ErrorCode::kMalformedData, "the guest printed {}, and not a figure", quote(text));
  }
  return static_cast<double>(*figure);
}

}  // namespace hutch::bench
