#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "api/input.h"

// The framing of a stream in the Connect protocol: a byte of flags, a big-endian length of 32 bits,
// and a message in JSON.

namespace hutch::api::e2b {

inline constexpr size_t kMaxEnvelopeSize = 4 * kMiB;

std::string envelope(std::string_view message);
// `error` is null after a success.
std::string last_envelope(const Json& error = {});

// Cuts a client's stream into messages, in memory for one of them.
class EnvelopeReader {
 public:
  explicit EnvelopeReader(std::function<void(const Input& message)> on_message)
      : on_message_(std::move(on_message)) {}

  void add(std::string_view bytes);
  // Throws if the stream has ended inside a message.
  void finish() const;

 private:
  size_t wanted_size() const;

  std::function<void(const Input&)> on_message_;
  std::string pending_;
};

}  // namespace hutch::api::e2b
