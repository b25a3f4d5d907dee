#include "network/dns/lookup.h"

// Debian 12's c-ares has only the calls that later versions deprecate.
#define CARES_NO_DEPRECATED
#include <ares.h>
#include <arpa/nameser.h>
#include <sys/uio.h>

#include "base/fail.h"

namespace hutch::network {
namespace {

// A guest's resolver retries after 5 seconds (resolv.conf(5)), so a lookup gives up by about then.
constexpr int kFirstTimeoutMs = 1500;
constexpr int kTries = 2;

void check_ares(int status) {
  if (status != ARES_SUCCESS) {
    fail(ErrorCode::kUnavailable, "cannot ask a name server: {}", ares_strerror(status));
  }
}

// Only `asocket` differs from c-ares's default, but c-ares takes all five functions or none.
const ares_socket_functions kSocketFunctions = {
    .asocket = [](int family, int type, int, void* servers) -> ares_socket_t {
      try {
        return static_cast<NameServers*>(servers)->make_socket(family, type).release();
      } catch (const Error&) {
        return ARES_SOCKET_BAD;
      }
    },
    .aclose = [](ares_socket_t socket, void*) { return ::close(socket); },
    .aconnect = [](ares_socket_t socket, const sockaddr* address, ares_socklen_t size,
                   void*) { return ::connect(socket, address, size); },
    .arecvfrom = [](ares_socket_t socket, void* buffer, size_t size, int flags, sockaddr* from,
                    ares_socklen_t* from_size,
                    void*) { return ::recvfrom(socket, buffer, size, flags, from, from_size); },
    .asendv = [](ares_socket_t socket, const iovec* parts, int count,
                 void*) { return ::writev(socket, parts, count); },
};

}  // namespace

Lookup::Lookup(EventLoop& loop, NameServers servers, const std::string& name, RecordType type,
               Handler on_reply)
    : loop_(loop),
      servers_(std::move(servers)),
      on_reply_(std::move(on_reply)),
      timer_(loop, [this] { advance(ARES_SOCKET_BAD, ARES_SOCKET_BAD); }),
      channel_(nullptr, ares_destroy) {
  open_channel();
  const auto keep_reply = [](void* self, int, int, unsigned char* reply, int size) {
    std::string& kept = static_cast<Lookup*>(self)->reply_.emplace();
    if (reply != nullptr) {
      kept.assign(reply, reply + size);
    }
  };
  ares_query(channel_.get(), name.c_str(), ns_c_in, static_cast<int>(type), keep_reply, this);
  set_timer();
}

Lookup::~Lookup() = default;

void Lookup::open_channel() {
  ares_options options{};
  options.timeout = kFirstTimeoutMs;
  options.tries = servers_.asks_once ? 1 : kTries;
  options.sock_state_cb_data = this;
  options.sock_state_cb = [](void* self, ares_socket_t socket, int readable, int writable) {
    static_cast<Lookup*>(self)->watch(socket, readable != 0, writable != 0);
  };
  ares_channel channel = nullptr;
  check_ares(ares_init_options(&channel, &options,
                               ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB));
  channel_.reset(channel);
  ares_set_socket_functions(channel, &kSocketFunctions, &servers_);

  std::string list;
  for (const Address& server : servers_.addresses) {
    list += (list.empty() ? "" : ",") + Endpoint{server, kDnsPort}.text();
  }
  if (!list.empty()) {
    check_ares(ares_set_servers_ports_csv(channel, list.c_str()));
  }
}

void Lookup::watch(int socket, bool readable, bool writable) try {
  watches_.erase(socket);
  if (readable || writable) {
    const uint32_t wanted = (readable ? EPOLLIN : 0U) | (writable ? EPOLLOUT : 0U);
    watches_[socket] = loop_.watch(socket, wanted, [this, socket](uint32_t events) {
      advance((events & ~EPOLLOUT) != 0 ? socket : ARES_SOCKET_BAD,
              (events & EPOLLOUT) != 0 ? socket : ARES_SOCKET_BAD);
    });
  }
} catch (const Error&) {
  // Nothing may be thrown through c-ares.
  reply_.emplace();
}

void Lookup::advance(int readable, int writable) {
  ares_process_fd(channel_.get(), readable, writable);
  if (!reply_) {
    set_timer();
    return;
  }
  const Handler on_reply = std::move(on_reply_);
  const std::string reply = std::move(*reply_);
  channel_.reset();
  timer_.cancel();
  on_reply(reply);
}

void Lookup::set_timer() {
  timeval left{};
  if (!reply_) {
    ares_timeout(channel_.get(), nullptr, &left);
  }
  timer_.start(std::chrono::seconds(left.tv_sec) + std::chrono::microseconds(left.tv_usec));
}

}  // namespace hutch::network
