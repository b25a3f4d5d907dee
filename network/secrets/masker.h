#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hutch::network {

// Overwrites secrets in a stream with as many asterisks, so lengths and offsets stay true. It
// knows each value as it is and in base64, which is how Basic authentication carries it.
class Masker {
 public:
  // With nothing added, it passes everything on at once.
  void add(const std::string& value);
  bool empty() const { return needles_.empty(); }

  void mask(std::string& whole) const;

  // Returns what is now safe to pass on. The last few bytes are held back unless they end a line.
  // How many never depends on whether they look like a secret, or a guest that can have its own
  // bytes echoed could guess one letter by letter.
  std::string feed(std::string_view piece);
  // Ends the stream, and returns the rest.
  std::string finish() { return std::exchange(held_, {}); }

 private:
  std::vector<std::string> needles_;
  size_t longest_ = 0;
  std::string held_;
};

}  // namespace hutch::network
