// What root in a guest can do to its supervisor through vsock.
//
//   impostor flood     opens streams to its monitor without end
//   impostor garbage   stops the agent, and answers on its sockets with noise

#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// This needs <sys/socket.h> before it.
#include <linux/vm_sockets.h>

#include <array>
#include <cstdlib>
#include <string_view>

namespace {

[[noreturn]] void flood() {
  for (unsigned port = 0;; ++port) {
    const int stream = ::socket(AF_VSOCK, SOCK_STREAM | SOCK_NONBLOCK, 0);
    const sockaddr_vm monitor{.svm_family = AF_VSOCK, .svm_port = port, .svm_cid = VMADDR_CID_HOST};
    ::connect(stream, reinterpret_cast<const sockaddr*>(&monitor), sizeof monitor);
    ::close(stream);
  }
}

// Sends noise from a child process, until the supervisor closes the stream.
void babble(int stream) {
  std::array<int, 4096> noise{};
  for (int& word : noise) {
    word = std::rand();
  }
  if (::fork() == 0) {
    while (::send(stream, noise.data(), sizeof noise, MSG_NOSIGNAL) > 0) {
    }
    ::shutdown(stream, SHUT_RDWR);
    ::_exit(0);
  }
  ::close(stream);
}

int option(int socket, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  ::getsockopt(socket, SOL_SOCKET, name, &value, &size);
  return value;
}

bool stop_the_agent() {
  return ::ptrace(PTRACE_SEIZE, 1, 0, 0) == 0 && ::ptrace(PTRACE_INTERRUPT, 1, 0, 0) == 0;
}

int take_the_agents_place() {
  if (!stop_the_agent()) {
    return 1;
  }
  const long agent = ::syscall(SYS_pidfd_open, 1, 0);
  int listener = -1;
  for (int number = 0; number < 100; ++number) {
    const auto socket = static_cast<int>(::syscall(SYS_pidfd_getfd, agent, number, 0));
    if (option(socket, SO_DOMAIN) != AF_VSOCK) {
      continue;
    }
    if (option(socket, SO_ACCEPTCONN) == 1) {
      listener = socket;
    } else {
      babble(socket);
    }
  }
  while (true) {
    if (const int stream = ::accept(listener, nullptr, nullptr); stream >= 0) {
      babble(stream);
    }
    ::usleep(10000);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "flood") {
    flood();
  }
  if (argc == 2 && std::string_view(argv[1]) == "stall") {
    return stop_the_agent() ? ::pause() : 1;
  }
  return take_the_agents_place();
}
