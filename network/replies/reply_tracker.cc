#include "network/replies/reply_tracker.h"

namespace hutch::network {

void ReplyTracker::choose_protocol(const SniffedProtocol& sniffed, std::string_view first_bytes) {
  using enum SniffedProtocol::Kind;
  // An HTTP/2 server may send its SETTINGS first. Whole frames can be missed without harm.
  if (last_speaker_ && sniffed.kind != kHttp2) {
    return;
  }
  const bool is_incomplete = sniffed.kind == kIncomplete;
  if (sniffed.kind == kTls || (is_incomplete && first_bytes.starts_with('\x16'))) {
    protocol_ = track_tls(sniffed.offers_http2 || is_incomplete);
  } else if (sniffed.kind == kHttp || is_incomplete) {
    protocol_ = track_http1();
  } else if (sniffed.kind == kHttp2) {
    protocol_ = track_http2();
  }
}

void ReplyTracker::see(Side side, std::string_view bytes, Deadline now) {
  last_speaker_ = side;
  last_heard_ = now;
  if (protocol_ && !protocol_->see(side, bytes, now)) {
    protocol_.reset();
  }
}

Deadline ReplyTracker::awaited_until() const {
  const Awaiting by_turns = last_speaker_ == Side::kGuest ? Awaiting::kYes : Awaiting::kNo;
  const Awaiting awaiting = protocol_ ? protocol_->awaiting() : by_turns;
  if (awaiting == Awaiting::kNo) {
    return {};
  }
  return last_heard_ + (awaiting == Awaiting::kYes ? kLongestWait : kLongestDoubtfulWait);
}

}  // namespace hutch::network
