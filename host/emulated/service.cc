#include "host/emulated/service.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"
#include "host/emulated/emulated_host.h"
#include "host/emulated/tcp_address.h"
#include "http/socket.h"

namespace hutch::host {
namespace {

constexpr const char* kInnerSocket = "/run/hutch.sock";

struct Port {
  Fd listener;
  TcpAddress address;
};

// The service is given the numeric address that was bound here, so that what it reports is true.
Port open_port(const ListenFlag& flag) {
  const TcpAddress wanted = TcpAddress::parse(flag.address);
  Fd listener = http::listen_tcp(wanted.host, wanted.port);
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* const bound = reinterpret_cast<sockaddr*>(&storage);
  check(::getsockname(listener.get(), bound, &size), "read the address of {}", flag.name);
  std::array<char, NI_MAXHOST> number{};
  ::getnameinfo(bound, size, number.data(), number.size(), nullptr, 0, NI_NUMERICHOST);
  const TcpAddress address{.host = number.data(), .port = http::local_port(listener.get())};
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
void lend_address(EmulatedHost& host, const std::string& number) {
  if (number != "0.0.0.0" && number != "::" && number != "127.0.0.1" && number != "::1") {
    host.run({{"/.boot/bin/ip", "address", "replace", number, "dev", "lo"}}, -1, print_to_stderr);
  }
}

}  // namespace

int serve_emulated(const EmulatedServiceOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  // The service's readiness arrives as the command's stdout, and all that it prints as stderr.
  Command command{{"sh", "-c", R"(exec "$@" 3>&1 >&2)", "sh", executable_directory() / "hutch",
                   "serve", "--socket", kInnerSocket, "--ready-fd", "3"}};
  command.arguments.insert(command.arguments.end(), options.arguments.begin(),
                           options.arguments.end());
  std::vector<Port> ports;
  for (const ListenFlag& flag : options.listen_flags) {
    ports.push_back(open_port(flag));
    command.arguments.insert(command.arguments.end(), {flag.name, ports.back().address.text()});
  }

  EmulatedHostOptions host_options{.state = options.home / "emulated", .network = wants_network()};
  for (const Path& file : options.files) {
    host_options.shares.push_back(file.parent_path());
  }
  EmulatedHost host(host_options);
  for (const Port& port : ports) {
    lend_address(host, port.address.host);
  }

  bool ready = false;
  const int status = host.run(command, -1, [&](int stream, std::string_view bytes) {
    if (stream == STDERR_FILENO) {
      print_to_stderr(stream, bytes);
    } else if (!std::exchange(ready, true)) {
      host.link().forward(http::listen_privately(options.socket), kInnerSocket);
      for (Port& port : ports) {
        host.link().forward(std::move(port.listener), port.address.text());
      }
      options.on_ready();
    }
  });
  if (ready) {
    ::unlink(options.socket.c_str());
  }
  host.power_off();
  return status;
}

}  // namespace hutch::host
