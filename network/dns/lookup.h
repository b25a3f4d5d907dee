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
  // Empty for those of the host's resolv.conf.
  std::vector<Address> addresses;
  // Makes a non-blocking socket from which they can be reached.
  std::function<Fd(int family, int type)> make_socket;
};

// One question to the real name servers. The query is built afresh from a name and a type, so it
// carries nothing else of the guest's. Each lookup has a c-ares channel of its own: it sees the
// host's present configuration, has a random port, and is cancelled by its destructor.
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
  // Last, because closing it calls back into the members above.
  std::unique_ptr<ares_channeldata, void (*)(ares_channeldata*)> channel_;
};

}  // namespace hutch::network
