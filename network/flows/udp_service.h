#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/io.h"
#include "network/flows/datagrams.h"
#include "network/flows/flow.h"

namespace hutch::network {

// Carries a guest's UDP, with a connected socket for each pair of endpoints, and answers its DNS.
class UdpService {
 public:
  UdpService(FlowContext& context, const Link& link);

  // Closes the flows that the present settings do not allow.
  void review();
  void reset_all() { flows_.clear(); }

 private:
  struct UdpFlow {
    Destination destination;
    Fd socket;
    EventLoop::Watch watch;
    Deadline last_used;
    // The gateway cannot read the name in QUIC, so only a rule by address allows it. A QUIC flow
    // that becomes denied stays in the table with its socket closed: see review().
    bool is_quic = false;
    FairShare::Claim descriptors;

    void close() {
      watch = {};
      socket = {};
    }
  };

  void receive_from_guest(const LinkSockets& sockets);
  void answer_query(const Datagram& datagram);
  void forward(const Datagram& datagram);
  UdpFlow* find_or_open_flow(const Datagram& datagram);
  UdpFlow* open_flow(const UdpPath& path, bool is_quic);
  bool admits(const UdpFlow& flow) const;
  Refusal judge(const UdpFlow& flow) const;
  void receive_from_server(UdpPath path);
  void close_idle_flows();

  FlowContext& context_;
  const Link& link_;
  std::vector<EventLoop::Watch> watches_;
  std::map<UdpPath, UdpFlow> flows_;
  // Runs only while there are flows.
  std::optional<Timer> idle_timer_;
};

}  // namespace hutch::network
