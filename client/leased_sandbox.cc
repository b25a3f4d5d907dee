#include "client/leased_sandbox.h"

namespace hutch::client {

namespace {

constexpr int kRenewalsPerTerm = 6;

}  // namespace

LeasedSandbox::LeasedSandbox(RemoteSandbox sandbox) : sandbox_(std::move(sandbox)) {
  // Each renewal has a thread, so that one on a dead connection does not hold up the next.
  renewal_.emplace(kTerm / kRenewalsPerTerm, [this] {
    attempts_.emplace_back([this](const std::stop_token& stop) { renew(stop); });
    if (attempts_.size() > kRenewalsPerTerm) {
      attempts_.pop_front();
    }
  });
}

void LeasedSandbox::renew(const std::stop_token& stop) const {
  try {
    sandbox_.request("POST", {{"lease"}}, {}, stop);
  } catch (const Error&) {
    return;  // The service may be restarting, and there is time for several more tries.
  }
}

LeasedSandbox::~LeasedSandbox() {
  renewal_.reset();
  attempts_.clear();
  try {
    // Nothing could cancel a wait here, and it would outlast the lease.
    sandbox_.stop_or_fail();
  } catch (const Error&) {
    return;  // It is gone already, or will be when the lease ends.
  }
}

}  // namespace hutch::client
