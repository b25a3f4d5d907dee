#pragma once

#include "hutch/error.h"
#include "sandbox/guest/link.h"
#include "sandbox/monitor/monitor.h"

namespace hutch {

// A GuestLink straight to a monitor, for calls during which the machine cannot pause.
class DirectLink : public GuestLink {
 public:
  explicit DirectLink(const Monitor& monitor) : monitor_(monitor) {}

  Call begin_call(const std::stop_token& /*stop*/) override { return nullptr; }

  Fd connect(IfPaused /*if_paused*/, const std::stop_token& /*stop*/) override {
    try {
      return monitor_.connect_to_agent();
    } catch (const Error&) {
      monitor_.throw_if_ended();
      throw;
    }
  }

 private:
  const Monitor& monitor_;
};

}  // namespace hutch
