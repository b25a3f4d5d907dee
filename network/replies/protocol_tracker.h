#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/io.h"

namespace hutch::network {

enum class Side : uint8_t { kGuest, kServer };

enum class Awaiting : uint8_t {
  kNo,
  // All that the server has sent since the request looks like the protocol's own housekeeping.
  kProbably,
  kYes,
};

// Follows the bytes of one connection, to tell whether the guest awaits an answer.
class ProtocolTracker {
 public:
  virtual ~ProtocolTracker() = default;

  // Returns false once the bytes are no longer of its protocol.
  virtual bool see(Side side, std::string_view bytes, Deadline now) = 0;
  virtual Awaiting awaiting() const = 0;
};

// These two are exact.
std::unique_ptr<ProtocolTracker> track_http1();
std::unique_ptr<ProtocolTracker> track_http2();
// It sees only the sizes of records.
std::unique_ptr<ProtocolTracker> track_tls(bool may_be_http2);

}  // namespace hutch::network
