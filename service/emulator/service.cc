#include "service/emulator/service.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"
#include "http/json.h"
#include "http/socket.h"
#include "http/tcp_address.h"
#include "hutch/log.h"
#include "service/emulator/emulated_host.h"
#include "service/emulator/host_files.h"

namespace hutch::emulator {
namespace {

constexpr const char* kInnerSocket = "/run/hutch.sock";
constexpr const char* kStateFolder = "emulated";

struct Port {
  Fd listener;
  http::TcpAddress address;
};

// The service is given the numeric address that was bound here, so that what it reports is true.
Port open_port(const ListenFlag& flag) {
  const http::TcpAddress wanted = http::TcpAddress::parse(flag.address);
  Fd listener = http::listen_tcp(wanted.host, wanted.port);
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* const bound = reinterpret_cast<sockaddr*>(&storage);
  check(::getsockname(listener.get(), bound, &size), "read the address of {}", flag.name);
  std::array<char, NI_MAXHOST> number{};
  ::getnameinfo(bound, size, number.data(), number.size(), nullptr, 0, NI_NUMERICHOST);
  const http::TcpAddress address{.host = number.data(), .port = http::local_port(listener.get())};
  return {std::move(listener), address};
}

bool wants_network() {
  const char* const setting = std::getenv("HUTCH_EMULATED_NETWORK");
  const std::string value = to_lower(trim(setting != nullptr ? setting : ""));
  if (!value.empty() && value != "on" && value != "off") {
    fail(ErrorCode::kInvalidArgument, "HUTCH_EMULATED_NETWORK is {}; it must be on or off",
         quote(value));
  }
  return value != "off";
}

void print_to_stderr(int /*stream*/, std::string_view bytes) {
  std::fwrite(bytes.data(), 1, bytes.size(), stderr);
}

// Lets the service bind one of this machine's own addresses.
void add_service_address(EmulatedHost& host, const std::string& number) {
  if (number != "0.0.0.0" && number != "::" && number != "127.0.0.1" && number != "::1") {
    host.take_address(number);
  }
}

// The HTTP response for a call that is still waiting when the host ends.
std::string response_for_lost_host() {
  const http::Json problem = http::Json::Object{
      {"title", "Service Unavailable"},
      {"status", 503},
      {"code", error_code_name(ErrorCode::kUnavailable)},
      {"detail",
       "the emulated host stalled or ended, and sandboxes that were running have crashed. Try "
       "again: the next call waits for it to boot"}};
  const std::string body = problem.dump();
  return fmt::format(
      "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/problem+json\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      body.size(), body);
}

// The sockets stay open from one boot to the next, so that clients wait.
class EmulatedService {
 public:
  explicit EmulatedService(const EmulatedServiceOptions& options) : options_(options) {
    // The service's readiness arrives as the command's stdout, and all that it prints as stderr.
    command_.arguments = {"/.boot/bin/sh",
                          "-c",
                          R"(exec "$@" 3>&1 >&2)",
                          "sh",
                          executable_directory() / "hutch",
                          "serve",
                          "--socket",
                          kInnerSocket,
                          "--ready-fd",
                          "3"};
    for (const std::string& argument : options.arguments) {
      const bool is_file = std::ranges::count(options.files, Path(argument)) > 0;
      command_.arguments.push_back(is_file ? path_on_emulated_host(argument).native() : argument);
    }
    for (const ListenFlag& flag : options.listen_flags) {
      ports_.push_back(open_port(flag));
      command_.arguments.insert(command_.arguments.end(),
                                {flag.name, ports_.back().address.text()});
    }
  }

  ~EmulatedService() {
    if (socket_) {
      ::unlink(options_.socket.c_str());
    }
  }

  // Returns the service's exit status.
  int run_on(EmulatedHost& host) {
    for (const Port& port : ports_) {
      add_service_address(host, port.address.host);
    }
    bool ready = false;
    const Fd input = make_memory_file(options_.input);
    ::lseek(input.get(), 0, SEEK_SET);
    return host.run(command_, input.get(), [&](int stream, std::string_view bytes) {
      if (stream == STDERR_FILENO) {
        print_to_stderr(stream, bytes);
      } else if (!std::exchange(ready, true)) {
        admit_clients(host.link());
      }
    });
  }

 private:
  void admit_clients(Link& link) {
    const bool is_first_boot = !socket_;
    if (is_first_boot) {
      socket_ = http::listen_privately(options_.socket);
    }
    link.forward(duplicate(socket_.get()), kInnerSocket, response_for_lost_host());
    for (const Port& port : ports_) {
      link.forward(duplicate(port.listener.get()), port.address.text());
    }
    if (is_first_boot) {
      options_.on_ready();
    }
  }

  const EmulatedServiceOptions& options_;
  Command command_;
  std::vector<Port> ports_;
  Fd socket_;
};

}  // namespace

int serve_emulated(const EmulatedServiceOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  const EmulatedHostOptions host_options{
      .state = options.home / kStateFolder,
      .files = options.files,
      .network = wants_network(),
      .unconfined = std::ranges::count(options.arguments, "--unconfined") > 0};
  std::optional<EmulatedService> service(std::in_place, options);
  while (true) {
    EmulatedHost host(host_options);
    try {
      const int status = service->run_on(host);
      service.reset();
      host.power_off();
      return status;
    } catch (const Error& error) {
      if (!host.has_stalled()) {
        throw;
      }
      Log::to_stderr()(LogLevel::kError, "emulated_host_stalled", {{"error", error.what()}});
    }
  }
}

int restore_emulated(const Path& home, int archive, bool unconfined) {
  std::signal(SIGPIPE, SIG_IGN);
  EmulatedHost host({.state = home / kStateFolder, .network = false, .unconfined = unconfined});
  const int status = host.run({.arguments = {executable_directory() / "hutch", "restore", "-"}},
                              archive, print_to_stderr);
  host.power_off();
  return status;
}

}  // namespace hutch::emulator
