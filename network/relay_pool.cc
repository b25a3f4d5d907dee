#include "network/relay_pool.h"

#include <memory>

#include "base/fail.h"

namespace hutch::network {

RelayPool::Handle RelayPool::start(Interception interception, const std::string& sandbox,
                                   Serve serve) {
  const FairShare::Holder holder{interception.profile->settings().secret_scope, sandbox};
  if (connections_.held(holder) >= per_sandbox_) {
    fail(ErrorCode::kLimitExceeded, "a sandbox has at most {} connections {}", per_sandbox_, kind_);
  }
  const auto claim = std::make_shared<FairShare::Claim>(connections_.try_claim(holder));
  if (!*claim) {
    fail(ErrorCode::kLimitExceeded,
         "the sandbox has its share of the {} connections that all may have {}", kConnections,
         kind_);
  }
  Handle handle;
  interception.half_closed = handle.half_closed_.get_token();
  threads_.run([claim, serve = std::move(serve), stop = handle.stop_.get_token(),
                work = std::make_shared<Interception>(std::move(interception))] {
    serve(std::move(*work), stop);
  });
  return handle;
}

}  // namespace hutch::network
