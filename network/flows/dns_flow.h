#pragma once

#include <string>

#include "network/flows/flow.h"

namespace hutch::network {

// DNS over TCP, one question at a time (RFC 7766).
class DnsFlow : public Flow {
 public:
  DnsFlow(FlowContext& context, Fd guest) : context_(context), guest_(std::move(guest)) {}

  bool is_still_allowed() override { return true; }

 private:
  void begin() override;
  void receive();
  void answer(const std::string& reply);
  size_t missing_size() const;

  FlowContext& context_;
  Fd guest_;
  EventLoop::Watch watch_;
  // What has arrived of the next query, with its two-byte length in front.
  std::string input_;
};

}  // namespace hutch::network
