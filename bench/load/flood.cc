// The scenario `flood`: a quiet tenant's commands while another floods the API with refused calls.

#include <atomic>
#include <thread>

#include "base/fail.h"
#include "bench/load/scratch_service.h"
#include "bench/scenarios/scenarios.h"
#include "bench/statistics.h"

namespace hutch::bench {
namespace {

constexpr int kFlooders = 64;
constexpr uint64_t kExecs = 1000;

// Each flooder sends its next call as soon as the last is refused, and heeds no Retry-After.
class Flood {
 public:
  Flood(const ScratchService& service, const std::string& key, const std::string& others_sandbox) {
    for (int index = 0; index < kFlooders; ++index) {
      flooders_.emplace_back([&, index, key, others_sandbox](const std::stop_token& stop) {
        try {
          flood(service, index % 4 == 0 ? "no such key" : key, index % 4, others_sandbox, stop);
        } catch (const Error&) {
          has_failed_ = has_failed_ || !stop.stop_requested();
        }
      });
    }
  }

  // Returns how many calls were refused.
  uint64_t end() {
    flooders_.clear();
    if (has_failed_) {
      fail(ErrorCode::kInternal, "a call of the flood was not refused with an answer");
    }
    return refused_;
  }

 private:
  void flood(const ScratchService& service, const std::string& key, int kind,
             const std::string& others_sandbox, const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const std::unique_ptr<http::Stream> stream = service.connect();
      const std::stop_callback on_stop(stop, [&] { stream->abort(); });
      if (kind < 2) {
        send_request(*stream, key, "POST", others_sandbox + "/exec", R"({"argv":["true"]})");
      } else if (kind == 2) {
        send_request(*stream, key, "DELETE", others_sandbox);
      } else {
        send_request(*stream, key, "POST", "/v1/sandboxes", R"({"cpus":0})");
      }
      has_failed_ = has_failed_ || read_answer(*stream).status < 400;
      ++refused_;
    }
  }

  std::atomic<uint64_t> refused_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::vector<std::jthread> flooders_;
};

}  // namespace

void flooded_api(Trial& trial) {
  const std::optional<ServiceRecipe> recipe = trial.subject().service_recipe();
  if (!recipe) {
    return;
  }
  ScratchService service(*recipe);
  const std::string quiet_key = service.make_key("quiet");
  const std::string loud_key = service.make_key("loud");
  client::Client quiet(service.address_for(quiet_key));
  const std::string sandbox = "/v1/sandboxes/" + service.create(quiet);
  const std::unique_ptr<http::Stream> stream = service.connect();

  double failed = 0;
  const auto time_execs = [&](const Metric& metric, std::vector<double>& samples, uint64_t count) {
    for (uint64_t exec = 0; exec < count; ++exec) {
      trial.recorder().check_in();
      const Clock::time_point began = Clock::now();
      send_request(*stream, quiet_key, "POST", sandbox + "/exec", R"({"argv":["echo","42"]})");
      const Answer answer = read_answer(*stream);
      samples.push_back(milliseconds(Clock::now() - began));
      trial.record(metric, samples.back());
      failed +=
          answer.status == 200 && http::Json::parse(answer.body)["stdout"].text() == "42\n" ? 0 : 1;
    }
  };
  std::vector<double> alone;
  std::vector<double> flooded;
  // Half of the samples alone come before the flood and half after, against drift.
  const uint64_t half = trial.scaled(kExecs / 2);
  const Metric exec_alone = duration("exec_alone", "a quiet tenant's exec, alone");
  time_execs(exec_alone, alone, half);
  const Clock::time_point began = Clock::now();
  Flood flood(service, loud_key, sandbox);
  time_execs(duration("exec_flooded", "the same while another floods the API"), flooded, 2 * half);
  const auto refused = static_cast<double>(flood.end());
  trial.record(count("flood_rate", "the flood's refused calls a second"),
               refused * 1000 / milliseconds(Clock::now() - began));
  let_host_settle();
  time_execs(exec_alone, alone, half);
  if (alone.size() >= samples_needed(99)) {
    trial.record({"flood_p99", Unit::kPercent, "p99 of the exec during the flood, of that alone"},
                 100 * quantile(flooded, 0.99) / quantile(alone, 0.99));
  }
  trial.record(count("flood_errors", "the quiet tenant's calls that failed"), failed);
}

}  // namespace hutch::bench
