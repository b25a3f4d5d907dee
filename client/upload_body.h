#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "client/bytes.h"
#include "http/writer.h"

namespace hutch::client {

// The body of an upload, which a refused call sends again where it can: always from a file, and
// from a pipe as long as no more than the first MiB has been read.
class UploadBody {
 public:
  // Reads the first piece, so that an unreadable source fails with nothing sent.
  explicit UploadBody(const ByteSource& source);

  // Sends it from the start. Returns early if the service stops reading, which says why in its
  // answer.
  void send(http::BodyWriter& request);
  bool can_send_again() const { return is_all_kept_ || source_.can_rewind(); }

 private:
  std::string_view read();

  const ByteSource& source_;
  std::unique_ptr<char[]> buffer_;
  // All that has been read, while `is_all_kept_`.
  std::string kept_;
  bool is_all_kept_ = true;
  bool has_ended_ = false;
};

}  // namespace hutch::client
