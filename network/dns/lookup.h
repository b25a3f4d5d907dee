#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "network/dns/message.h"

struct ares_channeldata;

namespace hutch::network {

struct NameServers {
  // If empty, the servers of the host's resolv.conf are used.
  std::vector<Address> addresses;
  // Makes a non-blocking socket that can reach the servers: the host's, or a tunnel's.
  std::function<Fd(int family, int type)> make_socket;
  // Asks each server only once, where servers that never answer are to be expected.
  bool asks_once = false;
};

// One query to the upstream name servers. It is built afresh from a name and a type, so the guest
// can smuggle nothing else out in it. Each lookup has its own c-ares channel, and so reads the
// host's current resolv.conf, has a random source port, and is cancelled by its destructor.
class Lookup {
 public:
  // Gets the server's reply, or an empty one if none came. It may destroy the lookup.
  using Handler = std::function<void(const std::string& reply)>;

  Lookup(EventLoop& loop, NameServers servers, const std::string& name, RecordType type,
         Handler on_reply);
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;
  ~Lookup();

 private:
  void open_channel();
  void watch(int socket, bool readable, bool writable);
  void advance(int readable, int writable);
  void set_timer();

  EventLoop& loop_;
  NameServers servers_;
  Handler on_reply_;
  std::optional<std::string> reply_;
  Timer timer_;
  std::map<int, EventLoop::Watch> watches_;
  // Declared last and so destroyed first, because ares_destroy() runs callbacks that use the
  // members above.
  std::unique_ptr<ares_channeldata, void (*)(ares_channeldata*)> channel_;
};

}  // namespace hutch::network
