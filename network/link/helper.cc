#include "network/link/helper.h"

#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/codec.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/unix_socket.h"
#include "bundle/reader.h"

namespace hutch::network {
namespace {

pid_t spawn(const Path& executable, int socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  // In a session of its own the helper gets no Ctrl-C, and so lasts while the supervisor shuts
  // down.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  std::string name = executable;
  const std::array<char*, 2> arguments = {name.data(), nullptr};
  const std::array<char*, 1> environment = {nullptr};
  pid_t pid = 0;
  const int error_number = ::posix_spawn(&pid, bundle::executable_of(executable).c_str(), &actions,
                                         &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error_number != 0) {
    fail_errno(error_number, "start " + name);
  }
  return pid;
}

}  // namespace

Helper::Helper(const Path& executable) {
  std::pair<Fd, Fd> sockets;
  socket_ =
      CloseOnFork([&] { return std::move((sockets = make_socket_pair(SOCK_SEQPACKET)).first); });
  pid_ = spawn(executable, sockets.second.get());
}

Helper::~Helper() {
  // A stopped helper would never see its socket close. The signal comes first, because it would
  // cancel the SIGSTOP that LeakSanitizer waits for as the helper exits.
  ::kill(pid_, SIGCONT);
  ::shutdown(socket_.get(), SHUT_RDWR);
  retry_interrupted([&] { return ::waitpid(pid_, nullptr, 0); });
}

std::vector<Fd> Helper::call(const HelperRequest& request, std::chrono::seconds timeout) {
  const std::lock_guard lock(mutex_);
  const auto receive_by = [this](Deadline deadline) {
    owes_reply_ = !wait_ready(socket_.get(), POLLIN, deadline);
    if (owes_reply_) {
      fail(ErrorCode::kTimeout, "hutch-net does not answer");
    }
    return receive_packet(socket_.get());
  };
  if (owes_reply_) {
    receive_by({});
  }
  send_packet(socket_.get(), to_bytes(encode(request)));
  std::optional<Packet> packet = receive_by(Clock::now() + timeout);
  if (!packet) {
    fail(ErrorCode::kDisconnected, "hutch-net ended without an answer");
  }
  const auto reply = decode<HelperReply>(to_bytes(packet->data));
  if (reply.error) {
    throw Error(*reply.error, reply.message);
  }
  return std::move(packet->fds);
}

}  // namespace hutch::network
