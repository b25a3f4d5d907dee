#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/io.h"

namespace hutch::network {

enum class Side : uint8_t { kGuest, kServer };

enum class Awaiting : uint8_t {
  kNo,
  // Since the request, the server has sent only what looks like session tickets or control frames.
  kProbably,
  kYes,
};

// Follows the bytes of one connection, to tell whether the guest awaits an answer.
class ProtocolTracker {
 public:
  virtual ~ProtocolTracker() = default;

  // Returns false once the bytes stop being of the tracker's protocol.
  virtual bool see(Side side, std::string_view bytes, Deadline now) = 0;
  virtual Awaiting awaiting() const = 0;
};

// These two read plain text, and so are exact.
std::unique_ptr<ProtocolTracker> track_http1();
std::unique_ptr<ProtocolTracker> track_http2();
// This one infers from the sizes of encrypted records.
std::unique_ptr<ProtocolTracker> track_tls(bool may_be_http2);

}  // namespace hutch::network
