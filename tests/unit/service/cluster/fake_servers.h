#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <set>

#include "base/text.h"
#include "http/json.h"
#include "http/server.h"
#include "http/socket.h"
#include "http/url.h"
#include "service/cluster/config.h"
#include "service/cluster/nomad.h"
#include "tests/unit/service/cluster/memory_store.h"

// Servers on loopback that answer as S3 and Nomad do, and fail when a test tells them to.
namespace hutch::cluster {

inline constexpr Backoff kQuickBackoff{.attempts = 4, .first_delay = std::chrono::milliseconds(1)};

// What a proxy in front of a server does to a request.
struct Fault {
  static constexpr int kCut = 0;

  int status = kCut;
  bool reaches_server = false;
  std::string body = "the proxy has no back end";
};

class FaultyServer {
 public:
  using Answer = std::function<http::Reply(const http::Request&, const std::string& body)>;

  explicit FaultyServer(Answer answer, std::optional<http::TlsContext> tls = std::nullopt)
      : answer_(std::move(answer)), server_(listen(std::move(tls))) {}

  std::string address() const { return fmt::format("127.0.0.1:{}", port_); }
  size_t most_connections() const {
    const std::lock_guard lock(mutex_);
    return most_connections_;
  }

  // For the next `count` requests whose "METHOD TARGET" begins with `start`.
  void inject(const std::string& start, const Fault& fault, int count = 1) {
    const std::lock_guard lock(mutex_);
    faults_.insert(faults_.end(), count, {start, fault});
  }
  void heal() {
    const std::lock_guard lock(mutex_);
    faults_.clear();
  }
  // Runs `hook` once, before the next such request is answered.
  void before(const std::string& start, std::function<void()> hook) {
    const std::lock_guard lock(mutex_);
    hooks_.emplace_back(start, std::move(hook));
  }
  size_t count(const std::string& start) const {
    const std::lock_guard lock(mutex_);
    return std::ranges::count_if(seen_, [&](const auto& line) { return line.starts_with(start); });
  }
  std::string last_header(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    return std::string(last_headers_.find(name).value_or(""));
  }

 private:
  std::vector<http::Listener> listen(std::optional<http::TlsContext> tls) {
    std::vector<http::Listener> listeners;
    listeners.push_back({http::listen_tcp("127.0.0.1", 0),
                         http::admit_all([this](http::Exchange& exchange) { handle(exchange); }),
                         std::move(tls)});
    port_ = http::local_port(listeners.front().socket.get());
    return listeners;
  }

  template <typename T>
  std::optional<T> take(std::deque<std::pair<std::string, T>>& queue, const std::string& line) {
    const std::lock_guard lock(mutex_);
    const auto found =
        std::ranges::find_if(queue, [&](const auto& it) { return line.starts_with(it.first); });
    if (found == queue.end()) {
      return std::nullopt;
    }
    T value = std::move(found->second);
    queue.erase(found);
    return value;
  }

  void handle(http::Exchange& exchange) {
    const http::Request& request = exchange.request();
    const std::string body = exchange.body().read_all(kMiB);
    const std::string line = request.method + " " + request.target;
    {
      const std::lock_guard lock(mutex_);
      seen_.push_back(line);
      most_connections_ = std::max(most_connections_, server_.connection_count());
      last_headers_ = request.headers;
    }
    if (const auto hook = take(hooks_, line)) {
      (*hook)();
    }
    const std::optional<Fault> fault = take(faults_, line);
    const http::Reply reply =
        !fault || fault->reaches_server ? answer_(request, body) : http::Reply();
    if (!fault) {
      exchange.respond(reply.head, reply.body);
    } else if (fault->status != Fault::kCut) {
      exchange.respond({fault->status}, fault->body);
    } else {
      exchange.begin({}, 100).write("cut");
      fail(ErrorCode::kDisconnected, "the reply is cut");
    }
  }

  const Answer answer_;
  mutable std::mutex mutex_;
  std::deque<std::pair<std::string, Fault>> faults_;
  std::deque<std::pair<std::string, std::function<void()>>> hooks_;
  std::vector<std::string> seen_;
  http::Headers last_headers_;
  size_t most_connections_ = 0;
  uint16_t port_ = 0;
  http::Server server_;
};

// A store whose URL has the path /first/second.
class FakeS3 {
 public:
  BucketAddress address() const {
    return {.url = "http://" + server.address() + "/first/second",
            .access_key_id = "id",
            .secret_access_key = "secret",
            .backoff = kQuickBackoff};
  }

  // The ways in which real stores differ. By default "first" is the bucket.
  std::atomic<bool> is_bucket_in_host = false;
  std::atomic<bool> matches_only_unquoted = false;
  std::atomic<bool> ignores_conditions = false;

  // By their keys below that path.
  MemoryStore objects;
  FaultyServer server{std::bind_front(&FakeS3::answer, this)};

 private:
  static http::Reply refuse(int status, std::string_view code) {
    return {{status}, fmt::format("<Error><Code>{}</Code></Error>", code)};
  }

  http::Reply answer(const http::Request& request, const std::string& body) const {
    constexpr std::string_view kPath = "/first/second/";
    if (request.target.starts_with(is_bucket_in_host ? "/?" : "/first?")) {
      return list(http::parse_target(request.target).query);
    }
    if (!request.target.starts_with(kPath)) {
      return refuse(404, "NoSuchKey");
    }
    const std::string key = request.target.substr(kPath.size());
    if (request.method == "PUT") {
      return put(key, request.headers, body);
    }
    if (request.method == "DELETE") {
      objects.remove(key);
      return {{204}};
    }
    const std::optional<ObjectStore::Object> object = objects.get(key);
    return object ? http::Reply{{200, {{"ETag", quote(object->etag)}}}, object->contents}
                  : refuse(404, "NoSuchKey");
  }

  http::Reply put(const std::string& key, const http::Headers& headers,
                  const std::string& body) const {
    std::string etag(headers.find("If-Match").value_or(""));
    if (ignores_conditions || (etag.empty() && !headers.find("If-None-Match"))) {
      objects.put(key, body);
      return {};
    }
    if (!matches_only_unquoted) {
      std::erase(etag, '"');
    }
    return objects.put_if(key, body, etag) ? http::Reply() : refuse(412, "PreconditionFailed");
  }

  // Each page has one key, and an empty page comes first, as S3 allows.
  http::Reply list(const http::Query& query) const {
    constexpr std::string_view kToken = "a+/ =";
    std::map<std::string, std::string> parameters(query.begin(), query.end());
    const std::string& prefix = parameters["prefix"];
    const std::string& token = parameters["continuation-token"];
    const std::string root = is_bucket_in_host ? "first/second/" : "second/";
    std::string next(kToken);
    std::string contents;
    if (token.starts_with(kToken)) {
      const auto keys = objects.list(prefix.substr(root.size(), prefix.size() - root.size() - 1));
      const auto key = std::ranges::upper_bound(keys, token.substr(kToken.size()));
      next = key == keys.end() ? "" : next + *key;
      contents =
          next.empty() ? "" : fmt::format("<Contents><Key>{}{}</Key></Contents>", prefix, *key);
    }
    return {{},
            fmt::format("<ListBucketResult>{}<IsTruncated>{}</IsTruncated><NextContinuationToken>{}"
                        "</NextContinuationToken></ListBucketResult>",
                        contents, !next.empty(), next)};
  }
};

class FakeNomad {
 public:
  using Json = http::Json;

  explicit FakeNomad(std::optional<http::TlsContext> tls = std::nullopt)
      : server(std::bind_front(&FakeNomad::answer, this), std::move(tls)) {}

  NomadOptions options() const {
    return {.address = "http://" + server.address(), .token = "token", .backoff = kQuickBackoff};
  }
  // The jobs that have not been stopped.
  std::set<std::string> jobs() const {
    const std::lock_guard lock(mutex_);
    return jobs_;
  }
  void add(const std::string& job) {
    const std::lock_guard lock(mutex_);
    jobs_.insert(job);
  }
  void warn(std::string warnings) {
    const std::lock_guard lock(mutex_);
    warnings_ = std::move(warnings);
  }

  // Set it before the first request.
  std::function<void(const std::string& job)> on_register = [](const std::string&) {};

 private:
  http::Reply answer(const http::Request& request, const std::string& body) {
    const std::vector<std::string> path = http::parse_target(request.target).segments;
    const auto reply = [](const Json& json) { return http::Reply{{}, json.dump()}; };
    if (path.back() == "parse") {
      const std::string variables = Json::parse(body)["Variables"].text();
      return reply(Json::Object{{"ID", split(variables, '"').at(1)}});
    }
    if (path.back() == "jobs" && request.method == "POST") {
      const std::string job = Json::parse(body)["Job"]["ID"].text();
      on_register(job);
      add(job);
    }
    const std::lock_guard lock(mutex_);
    if (request.method == "POST") {
      return reply(Json::Object{{"Warnings", warnings_}});
    }
    Json::Array list;
    if (path.back() == "jobs") {
      for (const std::string& job : jobs_) {
        list.emplace_back(Json::Object{{"ID", job}, {"Stop", false}});
      }
    } else if (request.method == "DELETE") {
      jobs_.erase(path.back());
    } else if (path.size() == 3) {
      return jobs_.contains(path.back()) ? reply(Json::Object{{"Stop", false}})
                                         : http::Reply{{404}, "job not found"};
    }
    return reply(list);
  }

  mutable std::mutex mutex_;
  std::set<std::string> jobs_;
  std::string warnings_;

 public:
  // Last, so that it ends first.
  FaultyServer server;
};

}  // namespace hutch::cluster
