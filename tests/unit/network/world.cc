#include <sched.h>

#include <cstdlib>

#include "base/random.h"
#include "http/socket.h"
#include "network/dns/message.h"
#include "network/socket.h"
#include "tests/unit/network/testbed.h"

namespace hutch::network {
namespace {

constexpr std::array kAddresses = {"203.0.113.10", "203.0.113.11",    "2001:db8:1::10",
                                   "10.9.0.5",     "169.254.169.254", "fd00:9::5"};

void run_ip(const std::string& commands) {
  // NOLINTNEXTLINE(cert-env33-c,concurrency-mt-unsafe)
  if (std::system(("PATH=$PATH:/usr/sbin; ip -batch - <<END\n" + commands + "\nEND").c_str()) !=
      0) {
    fail(ErrorCode::kInternal, "ip failed on: {}", commands);
  }
}

// Leaves the host's network before main(), while there is one thread, so that every later thread
// and child process is isolated too.
const bool kIsIsolated = [] {
  if (::unshare(CLONE_NEWNET) < 0) {
    const std::string user = fmt::format("0 {} 1", ::getuid());
    check(::unshare(CLONE_NEWUSER | CLONE_NEWNET), "make a network namespace");
    write_file("/proc/self/uid_map", user);
  }
  return true;
}();

void echo(Fd socket, bool greets, const std::stop_token& stop) try {
  http::Stream stream(std::move(socket));
  const std::stop_callback on_stop(stop, [&] { stream.abort(); });
  stream.write(greets ? "welcome\n" : "", http::kForever);
  while (stream.fill(http::kForever)) {
    stream.write(stream.buffered(), http::kForever);
    stream.consume(stream.buffered().size());
  }
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the gateway reset it
}

}  // namespace

Endpoint at(std::string_view address, uint16_t port) {
  return {Address::of(address), port};
}

Path helper_path() {
  return executable_directory() / "../../../hutch-net";
}

TestNamespace::TestNamespace() {
  std::jthread([this] {
    check(::unshare(CLONE_NEWNET), "make a network namespace");
    namespace_ = open_file("/proc/thread-self/ns/net", O_RDONLY);
  }).join();
}

void TestNamespace::inside(const std::function<void()>& action) const {
  std::exception_ptr thrown;
  std::jthread([&] {
    check(::setns(namespace_.get(), CLONE_NEWNET), "enter a network namespace");
    try {
      action();
    } catch (...) {
      thrown = std::current_exception();
    }
  }).join();
  if (thrown) {
    std::rethrow_exception(thrown);
  }
}

void TestNamespace::configure(const std::string& commands) const {
  inside([&] { run_ip(commands); });
}

Path TestNamespace::path() const {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), namespace_.get());
}

World& World::get() {
  static World world;
  return world;
}

World::World()
    : folder_(std::filesystem::temp_directory_path() / ("hutch-network-" + random_id())),
      vault_(folder_ / "world-key"),
      authority_(vault_, folder_ / "world-authority") {
  run_ip("link add world type veth peer name host netns " + space_.path().native());
  std::string setup =
      "link set lo up\nlink set host up\naddress add 198.51.100.2/24 dev host\n"
      "address add 2001:db8::2/64 dev host nodad";
  for (const char* address : kAddresses) {
    setup += fmt::format("\naddress add {} dev lo", address);
  }
  space_.configure(setup);
  run_ip(
      "link set lo up\nlink set world up\n"
      "address add 198.51.100.1/24 dev world\naddress add 2001:db8::1/64 dev world nodad\n"
      "route add default via 198.51.100.2\n"
      "route add 2001:db8:1::/48 via 2001:db8::2\nroute add fd00:9::/64 via 2001:db8::2");

  const auto watch = [this](Fd socket, auto serve, bool flag) {
    const int fd = sockets_.emplace_back(std::move(socket)).get();
    watches_.push_back(loop_.watch(fd, EPOLLIN, [=, this](uint32_t) { (this->*serve)(fd, flag); }));
  };
  for (const char* address : kAddresses) {
    watch(bind_socket(at(address), SOCK_DGRAM), &World::answer_udp, false);
    watch(bind_socket(at(address, kDnsPort), SOCK_DGRAM), &World::answer_udp, false);
  }
  watch(bind_socket(at("198.51.100.2", kDnsPort), SOCK_DGRAM), &World::answer_udp, true);
  watch(bind_socket(at("::"), SOCK_STREAM), &World::accept_tcp, false);
  watch(bind_socket(at("::", kGreetingPort), SOCK_STREAM), &World::accept_tcp, true);
  watch(http::listen_tcp("::", kEchoPort), &World::accept_tcp, false);  // On the host.

  addresses_ = {
      {"one.test", Address::of("203.0.113.10")},  {"one.test", Address::of("2001:db8:1::10")},
      {"twin.test", Address::of("203.0.113.10")}, {"two.test", Address::of("203.0.113.11")},
      {"two.test", Address::of("2001:db8:2::1")}, {"a.two.test", Address::of("203.0.113.11")},
      {"inner.test", Address::of("10.9.0.5")}};
  thread_ = std::jthread([this] { loop_.run(); });
}

World::~World() {
  loop_.stop();
  std::filesystem::remove_all(folder_);
}

Fd World::bind_socket(const Endpoint& endpoint, int type) const {
  Fd socket;
  space_.inside([&] { socket = make_socket(endpoint.address.family(), type); });
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  // A new IPv6 address may still be tentative.
  set_option(socket.get(), SOL_IP, IP_FREEBIND, 1);
  const SocketAddress address(endpoint);
  check(::bind(socket.get(), address.get(), address.size()), "bind {}", endpoint.text());
  ::listen(socket.get(), SOMAXCONN);
  return socket;
}

void World::answer_udp(int socket, bool is_dns) {
  std::string data(UINT16_MAX, '\0');
  SocketAddress client;
  socklen_t size = client.size();
  data.resize(check(::recvfrom(socket, data.data(), data.size(), 0, client.get(), &size), "read"));
  const std::string reply = is_dns ? answer_query(data) : data;
  ::sendto(socket, reply.data(), reply.size(), 0, client.get(), size);
}

std::string World::answer_query(std::string_view query) {
  const Question question = parse_question(query).value();
  const std::lock_guard lock(mutex_);
  ++questions_[question.name];
  AddressReply reply{addresses_.contains(question.name) ? ReplyCode::kNoError
                                                        : ReplyCode::kNoSuchName};
  for (const auto& [name, address] : addresses_) {
    const RecordType type = address.is_ipv4() ? RecordType::kA : RecordType::kAaaa;
    if (name == question.name && type == question.type) {
      reply.records.push_back({address, 60});
    }
  }
  return make_reply(question, reply);
}

void World::accept_tcp(int listener, bool greets) {
  Fd socket(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  echoers_.emplace_back([socket = std::move(socket), greets](const std::stop_token& stop) mutable {
    echo(std::move(socket), greets, stop);
  });
}

int World::times_asked(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return questions_[name];
}

void World::set_address(const std::string& name, const std::string& address) {
  const std::lock_guard lock(mutex_);
  addresses_.erase(name);
  addresses_.emplace(name, Address::of(address));
}

std::unique_ptr<http::Server> World::serve_https(const std::string& name, http::Handler handler,
                                                 uint16_t port) {
  std::vector<http::Listener> listeners;
  listeners.push_back(
      {bind_socket(at("::", port), SOCK_STREAM), http::admit_all(std::move(handler)),
       name.empty() ? std::nullopt : std::optional(authority_.server_context_for(name))});
  return std::make_unique<http::Server>(std::move(listeners));
}

}  // namespace hutch::network
