#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hutch::network {

// Overwrites secrets in a stream with as many asterisks, so lengths and offsets stay true.
class Masker {
 public:
  // With nothing added, it passes everything on at once.
  bool empty() const { return exact_.empty(); }
  // Masks the value as it is, in base64 and in hexadecimal. A value of 8 bytes or more is also
  // masked in any letter case, in UTF-16, and escaped as in URLs, JSON and HTML.
  void add(std::string_view value);
  void add_exactly(std::string text);

  // The most bytes that a value takes in any of those forms.
  size_t max_match_size() const { return max_match_size_; }

  void mask(std::string& whole) const;

  // Returns the bytes that are now safe to pass on. The last max_match_size() - 1 bytes are held
  // back, except up to a line break. That count never depends on whether the bytes look like the
  // start of a secret: if it did, a guest that can have its own bytes echoed could guess the secret
  // byte by byte.
  std::string feed(std::string_view piece);
  size_t held_size() const { return held_.size(); }
  // Ends the stream, and returns the rest.
  std::string finish();

 private:
  void add_forms(const std::string& value);
  void add_loosely(std::string_view text);
  void cover(std::string_view text, std::string& masked) const;

  std::vector<std::string> exact_;
  // Needles that are matched after the text has been unescaped and folded.
  std::vector<std::string> loose_;
  size_t max_match_size_ = 0;
  // The held-back bytes twice: unmasked, for matching a value that overlaps one that is masked
  // already, and masked, for output.
  std::string held_;
  std::string held_masked_;
};

}  // namespace hutch::network
