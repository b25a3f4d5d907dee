#include "bench/run.h"

#include <algorithm>
#include <deque>
#include <future>

#include "base/format.h"
#include "bench/this_machine.h"

namespace hutch::bench {
namespace {

struct RunClient {
  RunClient(const Entrant& entrant, uint32_t index, std::function<void()> check_in)
      : recorder(index, std::move(check_in)), steps(entrant.make_steps(recorder)) {}

  Recorder recorder;
  std::vector<Step> steps;
};

// One entrant's clients at one level of concurrency.
struct ClientGroup {
  const Entrant* entrant = nullptr;
  std::deque<RunClient> clients;
};

class Run {
 public:
  Run(const std::vector<Entrant>& entrants, const Schedule& schedule, const Progress& progress)
      : schedule_(schedule), progress_(progress) {
    for (const uint32_t clients : schedule.concurrency) {
      for (const Entrant& entrant : entrants) {
        ClientGroup& group = groups_.emplace_back(ClientGroup{.entrant = &entrant});
        for (uint32_t index = 0; index < clients; ++index) {
          group.clients.emplace_back(entrant, index, [this] { progress_(done_, doing_); });
        }
      }
    }
    first_level_ = entrants.size();
  }

  // The groups take turns to go first, so that each follows each kind of teardown equally often.
  void timed_round(uint32_t round) {
    done_ = static_cast<double>(round) / schedule_.rounds;
    const std::string stage = fmt::format("round {} of {}", round + 1, schedule_.rounds);
    for (size_t step = 0; step < steps().size(); ++step) {
      for (size_t turn = 0; turn < groups_.size() && steps()[step].kind != Step::Kind::kOnce;
           ++turn) {
        ClientGroup& group = groups_[(round + turn) % groups_.size()];
        run_step(stage, group, step, group.clients.size(), nullptr);
      }
    }
  }

  void counting_rounds() {
    done_ = 1;
    if (schedule_.count_rounds == 0 || !groups_.front().entrant->is_local ||
        !HostEvents::are_available()) {
      return;
    }
    const HostEvents events;
    for (uint32_t round = 0; round < schedule_.count_rounds; ++round) {
      run_alone("counting", Step::Kind::kTimed, &events);
    }
  }

  // Runs the steps of one kind, with one client of each entrant.
  void run_alone(std::string_view stage, Step::Kind kind, const HostEvents* events) {
    for (size_t step = 0; step < steps().size(); ++step) {
      for (size_t index = 0; index < first_level_ && steps()[step].kind == kind; ++index) {
        if (events == nullptr || groups_[index].entrant->is_local) {
          run_step(stage, groups_[index], step, 1, events);
        }
      }
    }
  }

  // A sample's index gives its round, which holds only if every client has as many samples.
  void drop_rounds_after(uint32_t rounds) {
    for (ClientGroup& group : groups_) {
      for (RunClient& client : group.clients) {
        client.recorder.measurements().truncate(rounds);
      }
    }
  }

  std::vector<Level> levels() {
    std::vector<Level> levels;
    for (size_t index = 0; index < groups_.size(); ++index) {
      if (index % first_level_ == 0) {
        levels.push_back({.clients = static_cast<uint32_t>(groups_[index].clients.size())});
      }
      levels.back().results.push_back(result_of(groups_[index]));
    }
    return levels;
  }

 private:
  const std::vector<Step>& steps() const { return groups_.front().clients.front().steps; }

  void run_step(std::string_view stage, ClientGroup& group, size_t step, size_t clients,
                const HostEvents* events) {
    if (!group.clients.front().steps[step].run) {
      return;
    }
    doing_ = fmt::format("{}: {}, {}", stage, steps()[step].name, group.entrant->name);
    progress_(done_, doing_);
    std::barrier<> meeting(static_cast<ptrdiff_t>(clients));
    const auto run_client = [&](RunClient& client) {
      // A client that fails must not leave the others waiting for it.
      const auto leave = [](std::barrier<>* barrier) { barrier->arrive_and_drop(); };
      const std::unique_ptr<std::barrier<>, decltype(leave)> place(&meeting, leave);
      client.recorder.begin({&meeting, events});
      client.steps[step].run();
    };
    std::vector<std::future<void>> running;
    for (size_t index = 0; index < clients; ++index) {
      running.push_back(std::async(std::launch::async, run_client, std::ref(group.clients[index])));
    }
    for (std::future<void>& client : running) {
      client.get();
    }
  }

  static Result result_of(ClientGroup& group) {
    Result result{.name = group.entrant->name, .version = group.entrant->version};
    for (RunClient& client : group.clients) {
      for (const Series& series : client.recorder.measurements().all()) {
        result.measurements.add(series);
      }
      std::ranges::copy(client.recorder.spans(), std::back_inserter(result.spans));
    }
    return result;
  }

  const Schedule& schedule_;
  const Progress& progress_;
  // Level by level. The first level has the first `first_level_` of them.
  std::deque<ClientGroup> groups_;
  size_t first_level_ = 0;
  double done_ = 0;
  std::string doing_;
};

}  // namespace

Outcome run(const std::vector<Entrant>& entrants, const Schedule& schedule,
            const Progress& progress) {
  Run run(entrants, schedule, progress);
  Outcome outcome;
  try {
    while (outcome.rounds < schedule.rounds) {
      let_host_settle();
      outcome.reference.push_back(milliseconds(time_reference_work()));
      run.timed_round(outcome.rounds);
      ++outcome.rounds;
    }
    run.counting_rounds();
    run.run_alone("after the rounds", Step::Kind::kOnce, nullptr);
  } catch (...) {
    outcome.failure = std::current_exception();
  }
  if (outcome.rounds < schedule.rounds) {
    run.drop_rounds_after(outcome.rounds);
    outcome.reference.resize(outcome.rounds);
  }
  outcome.levels = run.levels();
  return outcome;
}

}  // namespace hutch::bench
