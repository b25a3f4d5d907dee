#pragma once

#include <map>
#include <memory>
#include <vector>

#include "network/flows/flow.h"
#include "network/link/link.h"

namespace hutch::network {

// Accepts a guest's TCP connections and keeps their flows.
class TcpService {
 public:
  TcpService(FlowContext& context, const Link& link);

  // Resets the connections that the present settings do not allow.
  void review();
  void reset_all() { flows_.clear(); }

 private:
  void listen();
  void accept_from(int listener);
  void admit(Fd guest);

  FlowContext& context_;
  const Link& link_;
  std::vector<EventLoop::Watch> watches_;
  Timer retry_timer_;
  std::map<const Flow*, std::shared_ptr<Flow>> flows_;
};

}  // namespace hutch::network
