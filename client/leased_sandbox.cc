#include "client/leased_sandbox.h"

namespace hutch::client {

LeasedSandbox::LeasedSandbox(RemoteSandbox sandbox) : sandbox_(std::move(sandbox)) {
  renewal_.emplace(kTerm / 6, [this] {
    try {
      sandbox_.request("POST", {{"lease"}}, {}, ending_.get_token());
    } catch (const Error&) {
      return;  // The service may be restarting, and there is time for several more tries.
    }
  });
}

LeasedSandbox::~LeasedSandbox() {
  ending_.request_stop();
  renewal_.reset();
  try {
    sandbox_.stop();
  } catch (const Error&) {
    return;  // It is gone already, or will be when the lease ends.
  }
}

}  // namespace hutch::client
