// The scenario `connections`: many output streams and idle connections at once.

#include <sys/resource.h>

#include <deque>

#include "base/fail.h"
#include "base/privileges.h"
#include "bench/load/scratch_service.h"
#include "bench/scenarios/scenarios.h"
#include "client/remote_sandbox.h"

namespace hutch::bench {
namespace {

constexpr uint64_t kStreams = 5'000;
constexpr uint64_t kIdleConnections = 10'000;
constexpr uint64_t kStreamsPerSandbox = 500;
constexpr std::string_view kGreeting = "hello";

// A client that follows the output of a process.
class Follower {
 public:
  // Returns once the stream has begun.
  Follower(const ScratchService& service, const std::string& key, const std::string& process)
      : stream_(service.connect()) {
    send_request(*stream_, key, "GET", process + "/output");
    response_.emplace(http::read_response(*stream_, "GET", kLoadTimeout));
  }

  bool sees_the_end() try {
    http::BodyReader& body = response_.value().body;
    body.set_timeout(kLoadTimeout);
    const std::string events = body.read_all(SIZE_MAX);
    stream_->shrink();
    return events.find(http::to_base64(kGreeting)) != std::string::npos &&
           events.find(R"("type":"exit")") != std::string::npos;
  } catch (const Error&) {
    return false;
  }

 private:
  std::unique_ptr<http::Stream> stream_;
  std::optional<http::Incoming<http::Response>> response_;
};

bool is_served(http::Stream& stream, const std::string& key) try {
  send_request(stream, key, "GET", "/v1/sandboxes?state=crashed");
  const int status = read_answer(stream).status;
  stream.shrink();
  return status == 200;
} catch (const Error&) {
  return false;
}

}  // namespace

void many_connections(Trial& trial) {
  const std::optional<ServiceRecipe> recipe = trial.subject().service_recipe();
  if (!recipe) {
    return;
  }
  raise_limit(RLIMIT_NOFILE);
  ScratchService service(*recipe);
  const std::string key = service.make_key("busy");
  client::Client client(service.address_for(key));
  const uint64_t stream_count = trial.scaled(kStreams);
  const uint64_t idle_count = trial.scaled(kIdleConnections);

  // The streams of a sandbox share one command.
  std::vector<std::string> processes;
  while (processes.size() * kStreamsPerSandbox < stream_count) {
    const std::string id = service.create(client);
    client::RemoteSandbox(client, id)
        .request("POST", {{"processes"}},
                 http::Json::Object{
                     {"id", "cat"}, {"argv", http::Json::Array{"cat"}}, {"openStdin", true}});
    processes.push_back(fmt::format("/v1/sandboxes/{}/processes/cat", id));
  }

  const double at_first = service.private_memory();
  std::deque<Follower> followers;
  while (followers.size() < stream_count) {
    trial.recorder().check_in();
    followers.emplace_back(service, key, processes[followers.size() % processes.size()]);
  }
  const double with_streams = service.private_memory();
  const double threads_with_streams = service.thread_count();

  // Every other one has been used, and the rest have yet to send a byte.
  double errors = 0;
  std::vector<std::unique_ptr<http::Stream>> idle;
  while (idle.size() < idle_count) {
    trial.recorder().check_in();
    idle.push_back(service.connect());
    errors += idle.size() % 2 == idle_count % 2 && !is_served(*idle.back(), key) ? 1 : 0;
  }
  const auto record_each = [&](const Metric& metric, double growth, uint64_t things) {
    trial.record(metric, growth / static_cast<double>(things));
  };
  trial.record(count("open_streams", "output streams that were open at once"),
               static_cast<double>(stream_count));
  trial.record(count("idle_connections", "idle connections beside them"),
               static_cast<double>(idle_count));
  record_each(size("stream_memory", "the service's memory for each stream"),
              with_streams - at_first, stream_count);
  record_each(size("idle_connection_memory", "the same for each idle connection"),
              service.private_memory() - with_streams, idle_count);
  trial.record(count("idle_connection_threads", "threads that the idle connections added"),
               std::max(service.thread_count() - threads_with_streams, 0.0));

  for (const std::unique_ptr<http::Stream>& connection : idle) {
    errors += is_served(*connection, key) ? 0 : 1;
  }
  for (const std::string& process : processes) {
    const std::unique_ptr<http::Stream> connection = service.connect();
    send_request(*connection, key, "POST", process + "/stdin?close=true", kGreeting);
    errors += read_answer(*connection).status == 200 ? 0 : 1;
  }
  for (Follower& follower : followers) {
    errors += follower.sees_the_end() ? 0 : 1;
  }
  trial.record(count("connection_errors", "streams and connections that failed"), errors);
}

}  // namespace hutch::bench
