#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "http/server.h"
#include "network/gateway.h"
#include "network/hub.h"

// Three network namespaces, none of which has a route out of the test:
//
//   a stand-in guest  --TAP--  the gateway's host (this process)  --veth--  the world
//
// Every address that a test dials, the private ones and the metadata service's included, belongs
// to the world's namespace or to the host's.

namespace hutch::network {

inline constexpr http::Timeout kTimeout = std::chrono::seconds(30);
inline constexpr uint16_t kEchoPort = 7;
// The server on this port speaks first.
inline constexpr uint16_t kGreetingPort = 22;
inline constexpr const char* kHostAddress = "198.51.100.1";

Endpoint at(std::string_view address, uint16_t port = kEchoPort);
Path helper_path();

// A network namespace of the test's own.
class TestNamespace {
 public:
  TestNamespace();

  // What `action` makes, such as a socket, stays in this namespace.
  void inside(const std::function<void()>& action) const;
  // Lines for `ip -batch`.
  void configure(const std::string& commands) const;
  Path path() const;

 private:
  Fd namespace_;
};

// Servers: DNS for a few names under .test, echo on TCP and UDP, one that speaks first, and HTTPS.
class World {
 public:
  static World& get();
  ~World();

  // How often the name server was asked for this name.
  int times_asked(const std::string& name);
  void set_address(const std::string& name, const std::string& address);

  const Path& folder() const { return folder_; }
  // The root that the HTTPS server's certificate chains to.
  std::string root() { return authority_.certificate(); }
  std::unique_ptr<http::Server> serve_https(const std::string& name, http::Handler handler,
                                            uint16_t port = 443);

 private:
  World();
  void answer_udp(int socket, bool is_dns);
  std::string answer_query(std::string_view query);
  void accept_tcp(int listener, bool greets);
  Fd bind_socket(const Endpoint& endpoint, int type) const;

  TestNamespace space_;
  Path folder_;
  Vault vault_;
  Authority authority_;

  std::mutex mutex_;
  std::multimap<std::string, Address> addresses_;
  std::map<std::string, int> questions_;

  std::vector<Fd> sockets_;
  EventLoop loop_;
  std::vector<EventLoop::Watch> watches_;
  std::vector<std::jthread> echoers_;
  std::jthread thread_;
};

// A gateway, and on its TAP a namespace that is set up as the agent sets up a guest.
class Testbed {
 public:
  explicit Testbed(const Settings& settings = {}, Site site = {});
  ~Testbed();

  Hub& hub() { return hub_; }
  Gateway& gateway() { return gateway_; }
  const TestNamespace& guest() const { return guest_; }
  // As after a wake.
  void reconnect();

  // All of these act as the guest.
  Fd open(const Endpoint& endpoint, int type) const;
  std::unique_ptr<http::Stream> connect(const Endpoint& endpoint) const;
  // Whether `text` comes back over TCP. It must either do so or fail, not hang.
  bool echoes(const Endpoint& endpoint, const std::string& text = "hello\n") const;
  // Nothing if it is refused.
  std::optional<std::string> exchange_udp(const Endpoint& endpoint, const std::string& text) const;
  std::vector<std::string> resolve(const std::string& name, uint16_t type = 1,
                                   const std::string& server = "192.0.0.1") const;

  std::string last_reason() const;

 private:
  void carry_frames(const std::stop_token& stop) const;

  Hub hub_;
  Gateway gateway_;
  TestNamespace guest_;
  Fd guest_tap_;
  Fd gateway_tap_;
  std::jthread wire_;
};

std::string make_query(const std::string& name, uint16_t type);
// What a real TLS client sends first.
std::string client_hello(const std::string& name);
std::string read_exactly(http::Stream& stream, size_t size);

}  // namespace hutch::network
