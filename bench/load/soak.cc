// The scenario `soak`: creates, forks, pauses and stops for a long time, while the service is
// killed again and again.

#include <atomic>
#include <csignal>
#include <future>
#include <thread>

#include "base/fail.h"
#include "base/futures.h"
#include "bench/load/scratch_service.h"
#include "bench/scenarios/scenarios.h"
#include "client/remote_sandbox.h"
#include "sandbox/store/hash.h"

namespace hutch::bench {
namespace {

using http::Json;

constexpr uint64_t kSoakSeconds = 30 * 60;
constexpr uint64_t kKills = 20;
constexpr uint64_t kSoakClients = 8;
constexpr uint64_t kNumbersInFile = 20'000;
// A sandbox whose id was lost with the service's answer ends with its lease.
constexpr int kSoakLeaseSeconds = 120;
constexpr std::chrono::minutes kLongestOutage(5);

struct Tally {
  std::atomic<uint64_t> cycles = 0;
  std::atomic<uint64_t> checksums = 0;
  std::atomic<uint64_t> wrong_checksums = 0;
};

// Repeats a call for as long as it fails because the service is away.
template <typename Call>
auto despite_kills(Call call) {
  for (const Deadline deadline = Clock::now() + kLongestOutage;;
       std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    try {
      return call();
    } catch (const Error& error) {
      const bool is_away =
          error.code() == ErrorCode::kDisconnected || error.code() == ErrorCode::kUnavailable;
      if (!is_away || Clock::now() > deadline) {
        throw;
      }
    }
  }
}

class SoakClient {
 public:
  SoakClient(const ScratchService& service, const std::string& key, Tally& tally)
      : service_(service), client_(service.address_for(key)), tally_(tally) {}

  // Writes a file to the disk and to memory, and checks both in a fork and after a wake.
  void cycle() {
    const uint64_t first = tally_.cycles++ * kNumbersInFile;
    std::string contents;
    for (uint64_t number = first; number < first + kNumbersInFile; ++number) {
      contents += fmt::format("{}\n", number);
    }
    const std::string parent = despite_kills(
        [&] { return service_.create(client_, {{"leaseSeconds", kSoakLeaseSeconds}}); });
    run(parent, fmt::format("seq {} {} >/dev/shm/$$ && cp /dev/shm/$$ $$ && mv $$ file && "
                            "mv /dev/shm/$$ /dev/shm/file",
                            first, first + kNumbersInFile - 1));
    const Json forked = request(parent, "fork", Json::Object{{"leaseSeconds", kSoakLeaseSeconds}});
    const std::string copy = forked["sandboxes"].items().at(0)["id"].text();
    request(parent, "pause", {});
    for (const std::string& id : {copy, parent}) {
      const std::string sums = run(id, "sha256sum <file && sha256sum </dev/shm/file");
      tally_.checksums += 2;
      tally_.wrong_checksums +=
          sums == fmt::format("{0}  -\n{0}  -\n", sha256_of(contents)) ? 0 : 1;
      stop(id);
    }
  }

 private:
  Json request(const std::string& id, const std::string& action, const Json& body) {
    return despite_kills(
        [&] { return client_.request("POST", {{"v1", "sandboxes", id, action}}, body); });
  }

  std::string run(const std::string& id, const std::string& line) {
    return request(id, "exec", Json::Object{{"command", line}})["stdout"].text();
  }

  void stop(const std::string& id) try {
    despite_kills([&] { return client_.request("DELETE", {{"v1", "sandboxes", id}}); });
  } catch (const Error& error) {
    // The answer to an earlier try was lost.
    if (error.code() != ErrorCode::kSandboxNotFound) {
      throw;
    }
  }

  const ScratchService& service_;
  client::Client client_;
  Tally& tally_;
};

double disk_used_by(const Path& home) {
  uint64_t bytes = 0;
  for (const Path& file : list_folder(home / "layers")) {
    bytes += allocated_size(file);
  }
  return static_cast<double>(bytes);
}

// The sample is taken just before a kill, when the service has run for longest.
void record_levels(Trial& trial, const ScratchService& service, const std::string& half) {
  const std::string when = fmt::format("in the soak's {} half", half);
  trial.record(size("soak_disk_" + half, "layers on the disk " + when),
               disk_used_by(service.home()));
  trial.record(size("soak_memory_" + half, "the service's memory " + when),
               service.private_memory());
  trial.record(count("soak_descriptors_" + half, "its descriptors " + when),
               service.descriptor_count());
}

}  // namespace

void soak(Trial& trial) {
  const std::optional<ServiceRecipe> recipe = trial.subject().service_recipe();
  if (!recipe) {
    return;
  }
  ScratchService service(*recipe);
  const uint64_t kills = std::max<uint64_t>(trial.scaled(kKills), 2);
  const auto between_kills = std::chrono::milliseconds(trial.scaled(kSoakSeconds * 1000) / kills);
  Tally tally;
  std::stop_source ending;
  std::vector<std::future<void>> clients;
  // Before the futures wait for the clients.
  const std::shared_ptr<void> end_clients(nullptr, [&](void*) { ending.request_stop(); });
  while (clients.size() < kSoakClients) {
    const std::string key = service.make_key(fmt::format("client-{}", clients.size()));
    clients.push_back(std::async(std::launch::async, [&, key] {
      SoakClient client(service, key, tally);
      while (!ending.stop_requested()) {
        client.cycle();
      }
    }));
  }

  for (uint64_t kill = 0; kill < kills && std::ranges::none_of(clients, is_ready); ++kill) {
    for (const Deadline next = Clock::now() + between_kills; Clock::now() < next;) {
      trial.recorder().check_in();
      std::this_thread::sleep_until(std::min(next, Clock::now() + std::chrono::seconds(1)));
    }
    record_levels(trial, service, kill < kills / 2 ? "first" : "second");
    service.end(SIGKILL);
    service.start();
  }
  ending.request_stop();
  for (std::future<void>& client : clients) {
    client.get();
  }

  const Json left = service.admin().request("GET", {{"v1", "sandboxes"}, {{"limit", "1000"}}});
  const auto has_no_lease = [](const Json& sandbox) { return sandbox["lease"].is_null(); };
  const auto record = [&](std::string name, std::string description, uint64_t figure) {
    trial.record(count(std::move(name), std::move(description)), static_cast<double>(figure));
  };
  record("soak_kills", "times that the service was killed", kills);
  record("soak_cycles", "cycles of a create, a fork, a pause, a wake and two stops", tally.cycles);
  record("soak_checksums", "checksums that were compared", tally.checksums);
  record("soak_wrong_checksums", "sandboxes in which one was wrong", tally.wrong_checksums);
  record("soak_orphans", "sandboxes left that no lease will end",
         std::ranges::count_if(left["sandboxes"].items(), has_no_lease));
}

}  // namespace hutch::bench
