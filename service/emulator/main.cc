// hutch-emulator: the emulated host as a tool, for ./dev emulate and the tests, and its relay.

#include <poll.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <deque>

#include "base/fail.h"
#include "base/io.h"
#include "base/privileges.h"
#include "base/unix_socket.h"
#include "http/socket.h"
#include "http/tcp_address.h"
#include "service/emulator/confinement.h"
#include "service/emulator/emulated_host.h"
#include "service/emulator/relay.h"

namespace hutch::emulator {
namespace {

constexpr int kOwnFailure = 125;
constexpr std::string_view kUsage = R"(usage:
  hutch-emulator run [OPTION...] -- CMD...   boot an emulated host, and run CMD on it as root
    --share FOLDER          show this folder there too, read-only
    --state FOLDER          keep its disk here; otherwise the disk is thrown away
    --no-network            give it no way out
    --unconfined            let QEMU reach all that this user can
    --kernel FOLDER         boot the vmlinux and initramfs in this folder
    --append ARGUMENTS      give its kernel these too
    --forward HERE THERE    join connections at HERE to THERE: a socket's path, or ADDRESS:PORT
    --control SOCKET        serve the two commands below
  hutch-emulator exec SOCKET -- CMD...       run CMD on a running host
  hutch-emulator forward SOCKET HERE THERE   forward to a running host, until it or this is ended)";

// Options are few and fixed, and the relay's start is quicker without a parsing library to load.
class Arguments {
 public:
  Arguments(int count, char** words) : words_(words + 1, words + count) {}

  std::string take() {
    if (words_.empty()) {
      fail(ErrorCode::kInvalidArgument, "an argument is missing\n{}", kUsage);
    }
    std::string word = std::move(words_.front());
    words_.pop_front();
    return word;
  }

  bool take_if(std::string_view word) {
    return !words_.empty() && words_.front() == word && take() == word;
  }

  Command take_command() {
    if (!take_if("--")) {
      fail(ErrorCode::kInvalidArgument, "unexpected argument {}\n{}", take(), kUsage);
    }
    Command command{.arguments = {take()}, .directory = std::filesystem::current_path()};
    command.arguments.insert(command.arguments.end(), words_.begin(), words_.end());
    return command;
  }

 private:
  std::deque<std::string> words_;
};

Fd listen_at(const std::string& place) {
  if (place.find('/') != std::string::npos) {
    return http::listen_privately(place);
  }
  const http::TcpAddress address = http::TcpAddress::parse(place);
  return http::listen_tcp(address.host, address.port);
}

void print_output(int stream, std::string_view bytes) {
  write_all(stream == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO, to_bytes(bytes));
}

int run(Arguments& arguments) {
  EmulatedHostOptions options;
  std::vector<std::pair<Fd, std::string>> forwards;
  Fd control;
  while (true) {
    if (arguments.take_if("--share")) {
      options.shares.emplace_back(arguments.take());
    } else if (arguments.take_if("--state")) {
      options.state = arguments.take();
    } else if (arguments.take_if("--no-network")) {
      options.network = false;
    } else if (arguments.take_if("--unconfined")) {
      options.unconfined = true;
    } else if (arguments.take_if("--kernel")) {
      options.kernel = arguments.take();
    } else if (arguments.take_if("--append")) {
      options.kernel_arguments = arguments.take();
    } else if (arguments.take_if("--forward")) {
      Fd listener = listen_at(arguments.take());
      forwards.emplace_back(std::move(listener), arguments.take());
    } else if (arguments.take_if("--control")) {
      control = http::listen_privately(arguments.take());
    } else {
      break;
    }
  }
  const Command command = arguments.take_command();

  EmulatedHost host(options);
  for (auto& [listener, destination] : forwards) {
    host.link().forward(std::move(listener), destination);
  }
  if (control) {
    host.link().share(std::move(control));
  }
  const int status = host.run(command, STDIN_FILENO, print_output);
  if (!options.state.empty()) {
    host.power_off();
  }
  return status;
}

int exec(Arguments& arguments) {
  Link link(connect_unix(arguments.take()));
  return run_command(link.connect(kCommandDestination), arguments.take_command(), STDIN_FILENO,
                     print_output);
}

int forward(Arguments& arguments) {
  raise_limit(RLIMIT_NOFILE);
  Link link(connect_unix(arguments.take()));
  Fd listener = listen_at(arguments.take());
  link.forward(std::move(listener), arguments.take());
  print_output(STDOUT_FILENO, "listening\n");
  wait_ready(link.ended_fd(), POLLIN, kNoDeadline);
  return 0;
}

[[noreturn]] void confine(Arguments& arguments) {
  Confinement confinement;
  while (true) {
    if (arguments.take_if("--read")) {
      confinement.readable.emplace_back(arguments.take());
    } else if (arguments.take_if("--write")) {
      confinement.writable.emplace_back(arguments.take());
    } else if (arguments.take_if("--network")) {
      confinement.network = true;
    } else {
      exec_confined(confinement, arguments.take_command().arguments);
    }
  }
}

int dispatch(Arguments arguments) {
  if (arguments.take_if("run")) {
    return run(arguments);
  }
  if (arguments.take_if("exec")) {
    return exec(arguments);
  }
  if (arguments.take_if("forward")) {
    return forward(arguments);
  }
  // These two commands are internal: qemu.cc runs `confine`, and init.sh runs `relay`.
  if (arguments.take_if("confine")) {
    confine(arguments);
  }
  if (arguments.take_if("relay")) {
    run_relay();
    return 0;
  }
  fail(ErrorCode::kInvalidArgument, "{}", kUsage);
}

}  // namespace
}  // namespace hutch::emulator

int main(int count, char** words) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return hutch::emulator::dispatch({count, words});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "hutch-emulator: %s\n", error.what());
    return hutch::emulator::kOwnFailure;
  }
}
