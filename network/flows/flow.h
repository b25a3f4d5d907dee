#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "hutch/error.h"
#include "network/descriptor_share.h"
#include "network/dns/resolver.h"
#include "network/egress_filter.h"
#include "network/flows/meter.h"
#include "network/replies/pending_replies.h"

namespace hutch::network {

class SecretProxy;

// What the flows of one sandbox share. It outlives them.
struct FlowContext {
  EventLoop& loop;
  EgressFilter& filter;
  SecretProxy& secret_proxy;
  std::shared_ptr<PendingReplies> replies;
  const DescriptorShare& descriptors;
  Resolver resolver;
  Meter sent;
  Meter received;
};

// One TCP connection from the guest. Destroying it resets the connection.
class Flow : public std::enable_shared_from_this<Flow> {
 public:
  virtual ~Flow() = default;

  // `on_end` must drop the flow.
  void start(FairShare::Claim descriptors, std::function<void()> on_end);

  // Judges the connection again, after a change of settings.
  virtual bool is_still_allowed() = 0;

 protected:
  virtual void begin() = 0;
  void end() const { on_end_(); }
  // Work that may outlive the flow keeps this, and so is bounded as flows are.
  std::shared_ptr<void> claim() const { return descriptors_; }

  // Wraps an event handler of this flow. The wrapper does nothing once the flow is gone, keeps the
  // flow alive while the handler runs, and ends the flow if the handler throws.
  auto guarded(auto handler) {
    return [flow = weak_from_this(), handler](auto... arguments) {
      if (const std::shared_ptr<Flow> alive = flow.lock()) {
        try {
          handler(arguments...);
        } catch (const Error&) {
          alive->end();
        }
      }
    };
  }

 private:
  std::shared_ptr<FairShare::Claim> descriptors_;
  std::function<void()> on_end_;
};

inline void Flow::start(FairShare::Claim descriptors, std::function<void()> on_end) {
  descriptors_ = std::make_shared<FairShare::Claim>(std::move(descriptors));
  on_end_ = std::move(on_end);
  guarded([this] { begin(); })();
}

}  // namespace hutch::network
