// Over TLS, the guest awaits an answer if the last record that carried a request or a response was
// the guest's. Other records must be ignored: after a request the server may send session tickets
// and HTTP/2 control frames, and after a response the guest may send control frames. Records are
// encrypted, so those are recognized by their sizes.

#include <optional>
#include <utility>

#include "network/replies/frame_splitter.h"
#include "network/replies/protocol_tracker.h"

namespace hutch::network {
namespace {

// RFC 8446, sections 4.1.3 and 5.1.
constexpr FrameSplitter::Format kRecordFormat{
    .header_size = 5, .length_offset = 3, .length_width = 2};
constexpr char kChangeCipherSpec = 20;
constexpr char kHandshake = 22;
constexpr char kApplicationData = 23;
constexpr size_t kSessionIdOffset = 43;
constexpr size_t kSizeUpToCipherSuite = kSessionIdOffset + 1 + 32 + 2;
// The first byte of a cipher suite.
constexpr uint8_t kTls13Suites = 0x13;
constexpr uint8_t kTls12ChaChaSuites = 0xcc;
constexpr size_t kTagSize = 16;
constexpr size_t kGcmNonceSize = 8;

constexpr size_t kMinTicketSize = 32;
constexpr size_t kMaxTicketSize = 4096;
// Tickets come one round trip after the guest's Finished.
constexpr std::chrono::seconds kTicketTime(5);

// HTTP/2's frames, with their headers (RFC 9113, section 6).
constexpr size_t kSettingsAck = 9;
constexpr size_t kWindowUpdate = 13;
constexpr size_t kPing = 17;
constexpr size_t kSettingSize = 6;
constexpr size_t kMaxSettingsSize = 100;
constexpr std::chrono::seconds kReactionTime(2);

// A Finished message is a 4-byte header and a SHA-256 or SHA-384 MAC (RFC 8446, section 4.4.4).
bool is_finished_message(size_t size) {
  return size == 4 + 32 || size == 4 + 48;
}

// A GET with HPACK-compressed headers can be as small as a few control frames, so this lists only
// the combinations that clients really send.
bool is_clients_control(size_t size) {
  return size == kSettingsAck || size == kWindowUpdate || size == kPing ||
         size == 2 * kWindowUpdate || size == kWindowUpdate + kPing;
}

bool is_servers_control(size_t size) {
  return is_clients_control(size) || size == kSettingsAck + kWindowUpdate ||
         size == kSettingsAck + 2 * kWindowUpdate || size == 3 * kWindowUpdate ||
         size == 4 * kWindowUpdate;
}

// SETTINGS, and the frames that a server sends along with it.
bool is_servers_preface(size_t size) {
  for (const size_t others :
       {size_t{0}, kSettingsAck, kWindowUpdate, kSettingsAck + kWindowUpdate}) {
    if (size >= kSettingsAck + others && (size - kSettingsAck - others) % kSettingSize == 0) {
      return size <= kMaxSettingsSize;
    }
  }
  return false;
}

class TlsTracker : public ProtocolTracker {
 public:
  explicit TlsTracker(bool may_be_http2)
      : may_be_http2_(may_be_http2), expects_preface_(may_be_http2) {}

  bool see(Side side, std::string_view bytes, Deadline now) override {
    if (side == Side::kServer) {
      server_hello_ += bytes.substr(0, kSizeUpToCipherSuite - server_hello_.size());
    }
    bool is_tls = true;
    const auto on_record = [&](std::string_view header, size_t length) {
      is_tls = is_tls && header[0] >= kChangeCipherSpec && header[0] <= kApplicationData;
      const size_t size = length - std::min(length, overhead());
      if (side == Side::kGuest) {
        see_guests_record(header[0], size, now);
      } else {
        see_servers_record(header[0], size, now);
      }
    };
    (side == Side::kGuest ? guest_ : server_).feed(bytes, on_record);
    return is_tls;
  }

  Awaiting awaiting() const override {
    if (awaits_handshake_ || server_.is_inside_frame()) {
      return Awaiting::kYes;
    }
    return std::max(request_, is_unprompted_ ? Awaiting::kProbably : Awaiting::kNo);
  }

 private:
  uint8_t suite_family() const {
    const auto at = [&](size_t offset) -> uint8_t {
      return offset < server_hello_.size() ? server_hello_[offset] : 0;
    };
    return at(kSessionIdOffset + 1 + at(kSessionIdOffset));
  }

  size_t overhead() const {
    if (suite_family() == kTls13Suites) {
      // TLS 1.3 appends one byte for the inner content type (RFC 8446, section 5.2).
      return kTagSize + 1;
    }
    return kTagSize + (suite_family() == kTls12ChaChaSuites ? 0 : kGcmNonceSize);
  }

  // TLS 1.3 sends the rest of its handshake as application data.
  bool is_in_hidden_handshake() const { return suite_family() == kTls13Suites && !finished_at_; }

  void see_guests_record(char type, size_t size, Deadline now) {
    if (type == kHandshake) {
      awaits_handshake_ = !has_server_changed_cipher_;
    }
    if (type != kApplicationData) {
      return;
    }
    if (is_in_hidden_handshake()) {
      finished_at_ = now;
      // Some servers, such as Go's, have sent their ticket right behind their own Finished.
      expects_ticket_ = !(is_finished_message(earlier_size_) && last_size_ > kMaxSettingsSize);
    } else if (!(may_be_http2_ && is_clients_control(size))) {
      request_ = Awaiting::kYes;
    } else if (now > server_heard_at_ + kReactionTime) {
      is_unprompted_ = true;
    }
  }

  void see_servers_record(char type, size_t size, Deadline now) {
    server_heard_at_ = now;
    is_unprompted_ = false;
    awaits_handshake_ = false;
    has_server_changed_cipher_ = has_server_changed_cipher_ || type == kChangeCipherSpec;
    if (type != kApplicationData) {
      return;
    }
    if (is_in_hidden_handshake()) {
      earlier_size_ = std::exchange(last_size_, size);
    } else if (is_housekeeping(size, now)) {
      request_ = std::min(request_, Awaiting::kProbably);
    } else {
      request_ = Awaiting::kNo;
      expects_preface_ = false;
    }
  }

  bool is_housekeeping(size_t size, Deadline now) {
    // OpenSSL sends two tickets of the same size. The first may have been taken for the HTTP/2
    // preface, so expect the preface again.
    if (std::exchange(ticket_size_, std::nullopt) == size) {
      ticket_size_ = size;
      expects_preface_ = may_be_http2_;
      return true;
    }
    if (may_be_http2_ && is_servers_control(size)) {
      // Tickets come before all frames, and SETTINGS is the first frame.
      expects_ticket_ = false;
      expects_preface_ = false;
      return true;
    }
    if (std::exchange(expects_ticket_, false) && size >= kMinTicketSize && size <= kMaxTicketSize &&
        now < *finished_at_ + kTicketTime) {
      ticket_size_ = size;
    }
    if (expects_preface_ && is_servers_preface(size)) {
      expects_preface_ = false;
      return true;
    }
    return ticket_size_.has_value();
  }

  const bool may_be_http2_;
  FrameSplitter guest_{kRecordFormat};
  FrameSplitter server_{kRecordFormat};
  std::string server_hello_;

  bool awaits_handshake_ = false;
  bool has_server_changed_cipher_ = false;
  // The sizes of the last two records of the server's encrypted handshake.
  size_t earlier_size_ = 0;
  size_t last_size_ = 0;
  std::optional<Deadline> finished_at_;

  bool expects_ticket_ = false;
  // Set if the server's last record was taken for a ticket.
  std::optional<size_t> ticket_size_;
  bool expects_preface_;
  Deadline server_heard_at_;
  // The guest's last record has a control frame's size, but the server had sent nothing just before
  // it. So it is a small request, or a PING that will soon be answered.
  bool is_unprompted_ = false;
  Awaiting request_ = Awaiting::kNo;
};

}  // namespace

std::unique_ptr<ProtocolTracker> track_tls(bool may_be_http2) {
  return std::make_unique<TlsTracker>(may_be_http2);
}

}  // namespace hutch::network
