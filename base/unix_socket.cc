#include "base/unix_socket.h"

#include <sys/un.h>

#include <array>
#include <cstring>
#include <memory>

#include "base/fail.h"

namespace hutch {
namespace {

// A socket address holds only 107 bytes, so a long path goes through a descriptor of its folder.
class UnixAddress {
 public:
  explicit UnixAddress(const Path& path) {
    std::string name = path;
    if (name.size() >= sizeof address_.sun_path) {
      folder_ = open_file(path.parent_path(), O_PATH | O_DIRECTORY);
      name = fmt::format("/proc/self/fd/{}/{}", folder_.get(), path.filename().native());
    }
    if (name.size() >= sizeof address_.sun_path) {
      fail(ErrorCode::kLimitExceeded, "the socket name {} is too long", path.filename().native());
    }
    name.copy(address_.sun_path, name.size());
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  Fd folder_;
  sockaddr_un address_{.sun_family = AF_UNIX};
};

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(kMaxPacketFds * sizeof(int))> bytes{};
};

Fd make_socket(int type) {
  return Fd(check(::socket(AF_UNIX, type | SOCK_CLOEXEC, 0), "make a socket"));
}

std::vector<Fd> take_fds(msghdr& message) {
  std::vector<Fd> fds;
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
       part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) {
      continue;
    }
    const size_t count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (const int fd : std::span(reinterpret_cast<const int*>(CMSG_DATA(part)), count)) {
      fds.emplace_back(fd);
    }
  }
  return fds;
}

}  // namespace

Fd listen_unix(const Path& path, int type) {
  Fd socket = make_socket(type);
  std::error_code missing;
  if (std::filesystem::is_socket(path, missing)) {
    ::unlink(path.c_str());
  }
  check(::bind(socket.get(), UnixAddress(path).get(), sizeof(sockaddr_un)), "listen on {}",
        path.native());
  check(::listen(socket.get(), SOMAXCONN), "listen on {}", path.native());
  return socket;
}

Fd connect_unix(const Path& path, int type) {
  Fd socket = make_socket(type);
  const UnixAddress address(path);
  const auto connect = [&] { return ::connect(socket.get(), address.get(), sizeof(sockaddr_un)); };
  const int result = retry_interrupted(connect);
  if (result < 0 && errno == EAGAIN) {
    fail(ErrorCode::kUnavailable, "{} is not accepting connections", path.native());
  }
  check(result, "connect to {}", path.native());
  return socket;
}

std::pair<Fd, Fd> make_socket_pair(int type) {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

void send_packet(int socket, Bytes data, std::span<const int> fds) {
  if (data.size() > kMaxPacketSize || fds.size() > kMaxPacketFds) {
    fail(ErrorCode::kLimitExceeded, "a packet of {} bytes and {} descriptors is too large",
         data.size(), fds.size());
  }
  iovec payload{.iov_base = const_cast<std::byte*>(data.data()), .iov_len = data.size()};
  msghdr message{.msg_iov = &payload, .msg_iovlen = 1};
  ControlBuffer control;
  if (!fds.empty()) {
    message.msg_control = control.bytes.data();
    message.msg_controllen = CMSG_SPACE(fds.size_bytes());
    auto* const part = reinterpret_cast<cmsghdr*>(control.bytes.data());
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    part->cmsg_len = CMSG_LEN(fds.size_bytes());
    std::memcpy(CMSG_DATA(part), fds.data(), fds.size_bytes());
  }
  check(retry_interrupted([&] { return ::sendmsg(socket, &message, MSG_NOSIGNAL); }), "send");
}

std::optional<Packet> receive_packet(int socket) {
  // Left uninitialized, so that a short packet touches one page of it.
  const auto buffer = std::make_unique_for_overwrite<std::array<char, kMaxPacketSize>>();
  iovec payload{.iov_base = buffer->data(), .iov_len = buffer->size()};
  ControlBuffer control;
  msghdr message{.msg_iov = &payload,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = control.bytes.size()};
  const auto receive = [&] { return ::recvmsg(socket, &message, MSG_CMSG_CLOEXEC); };
  const size_t size = check(retry_interrupted(receive), "receive");

  Packet packet{.data = {buffer->data(), size}, .fds = take_fds(message)};
  if ((message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0) {
    fail(ErrorCode::kMalformedData, "a packet was too large, or no descriptors were free for it");
  }
  if (size == 0) {
    return std::nullopt;
  }
  return packet;
}

}  // namespace hutch
