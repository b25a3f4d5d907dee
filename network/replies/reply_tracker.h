#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "network/policy/sniffed_protocol.h"
#include "network/replies/protocol_tracker.h"

namespace hutch::network {

// Tells whether the guest awaits an answer on one TCP connection. In an unknown protocol, the guest
// is taken to wait if it sent the last byte.
class ReplyTracker {
 public:
  // Some requests get no answer, and must not keep a sandbox up for ever.
  static constexpr std::chrono::minutes kLongestWait{60};
  static constexpr std::chrono::minutes kLongestDoubtfulWait{15};

  // Call this before see() gets the guest's first bytes.
  void choose_protocol(const SniffedProtocol& sniffed, std::string_view first_bytes);

  // While this is false, see() may be given no bytes, and notes only who spoke.
  bool reads_bytes() const { return protocol_ != nullptr; }
  void see(Side side, std::string_view bytes, Deadline now);

  // In the past if no answer is awaited.
  Deadline awaited_until() const;

 private:
  std::unique_ptr<ProtocolTracker> protocol_;
  std::optional<Side> last_speaker_;
  Deadline last_heard_;
};

}  // namespace hutch::network
