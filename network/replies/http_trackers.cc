#include <set>

#include "http/exchange_observer.h"
#include "network/replies/frame_splitter.h"
#include "network/replies/protocol_tracker.h"

namespace hutch::network {
namespace {

class Http1Tracker : public ProtocolTracker {
 public:
  bool see(Side side, std::string_view bytes, Deadline /*now*/) override {
    return side == Side::kGuest ? observer_.see_requests(bytes) : observer_.see_responses(bytes);
  }

  Awaiting awaiting() const override {
    return observer_.has_unanswered() ? Awaiting::kYes : Awaiting::kNo;
  }

 private:
  http::ExchangeObserver observer_;
};

// RFC 9113, sections 3.4, 4.1 and 6.
constexpr FrameSplitter::Format kFrameFormat{.header_size = 9, .length_width = 3};
constexpr size_t kPrefaceSize = 24;
constexpr uint64_t kData = 0;
constexpr uint64_t kHeaders = 1;
constexpr uint64_t kResetStream = 3;
constexpr uint64_t kEndStream = 1;
constexpr size_t kMaxStreams = 1024;

class Http2Tracker : public ProtocolTracker {
 public:
  bool see(Side side, std::string_view bytes, Deadline /*now*/) override {
    (side == Side::kGuest ? guest_ : server_).feed(bytes, [&](std::string_view header, size_t) {
      WireReader fields(header.substr(kFrameFormat.length_width));
      const uint64_t type = fields.number(1);
      const uint64_t flags = fields.number(1);
      const bool ends = (type == kData || type == kHeaders) && (flags & kEndStream) != 0;
      const uint64_t stream = fields.number(4);
      if (type == kResetStream || (side == Side::kServer && ends)) {
        unanswered_.erase(stream);
      } else if (side == Side::kGuest && type == kHeaders && stream > last_stream_) {
        last_stream_ = stream;
        unanswered_.insert(stream);
      }
    });
    return unanswered_.size() <= kMaxStreams;
  }

  Awaiting awaiting() const override {
    return unanswered_.empty() && !server_.is_inside_frame() ? Awaiting::kNo : Awaiting::kYes;
  }

 private:
  FrameSplitter guest_{kFrameFormat, kPrefaceSize};
  FrameSplitter server_{kFrameFormat};
  std::set<uint64_t> unanswered_;
  uint64_t last_stream_ = 0;
};

}  // namespace

std::unique_ptr<ProtocolTracker> track_http1() {
  return std::make_unique<Http1Tracker>();
}

std::unique_ptr<ProtocolTracker> track_http2() {
  return std::make_unique<Http2Tracker>();
}

}  // namespace hutch::network
