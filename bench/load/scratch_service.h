#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/child.h"
#include "base/temporary_folder.h"
#include "bench/subject.h"
#include "client/client.h"
#include "http/stream.h"

namespace hutch::bench {

// A `hutch serve` with a home of its own, which a scenario may fill, flood and kill. It listens on
// loopback too. Destroying it deletes its sandboxes and its home.
class ScratchService {
 public:
  // Makes the template before it returns.
  explicit ScratchService(ServiceRecipe recipe);
  ScratchService(const ScratchService&) = delete;
  ScratchService& operator=(const ScratchService&) = delete;
  ~ScratchService();

  const Path& home() const { return home_.path(); }
  pid_t pid() const { return process_.value().pid(); }

  // Returns once the service is serving.
  void start();
  // SIGTERM pauses the sandboxes. After SIGKILL they run on.
  void end(int signal);
  // Keeps the service off the CPUs, or lets it back.
  void freeze(bool is_frozen) const;

  // The administrator's client. This and the next four are safe from many threads.
  client::Client& admin() { return admin_; }
  // Returns the id. `fields` are added to the recipe's.
  std::string create(client::Client& client, const http::Json::Object& fields = {}) const;
  std::string make_key(const std::string& tenant);
  client::ServiceAddress address_for(const std::string& key) const;
  std::unique_ptr<http::Stream> connect() const;

  // Returns once the service has used next to no CPU for a few seconds. Calls `check_in` meanwhile.
  void await_rest(const std::function<void()>& check_in) const;
  double private_memory() const;
  double thread_count() const;
  double descriptor_count() const;

 private:
  void stop_running_sandboxes();

  const ServiceRecipe recipe_;
  const TemporaryFolder home_;
  const uint16_t port_;
  client::Client admin_;
  std::optional<Child> process_;
};

// One call on a connection of the caller's own. Unlike a Client, it repeats nothing.
struct Answer {
  int status = 0;
  std::string body;
};
void send_request(http::Stream& stream, const std::string& key, std::string method,
                  std::string target, std::string_view body = {});
Answer read_answer(http::Stream& stream);

inline constexpr http::Timeout kLoadTimeout = std::chrono::minutes(5);

}  // namespace hutch::bench
