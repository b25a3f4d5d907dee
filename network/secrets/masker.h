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

  // Returns the bytes that are now safe to pass on. Only the last max_match_size() - 1 bytes can be
  // held back, and only from where a form of a value may begin. That goes by the form's opening,
  // which is at most 4 letters and a fifth of the value, and never by the letters after it.
  // Otherwise a guest that can have its own bytes echoed could guess the value byte by byte.
  std::string feed(std::string_view piece);
  // For a stream that has fallen silent: also passes on what is held back for less than a whole
  // opening. If a value does follow, the rest of it is masked.
  std::string flush();
  size_t held_size() const { return held_.size(); }
  // Ends the stream, and returns the rest.
  std::string finish();

 private:
  void add_forms(const std::string& value);
  void add_loosely(std::string_view text);
  size_t find_opening(bool may_be_partial) const;
  std::string release(size_t up_to);
  void cover(std::string_view text, std::string& masked) const;

  std::vector<std::string> exact_;
  // Needles that are matched after the text has been unescaped and folded.
  std::vector<std::string> loose_;
  size_t max_match_size_ = 0;
  size_t opening_size_ = 4;

  // The stream's last bytes as they came, in which a value may have begun.
  std::string tail_;
  // Those of them that have not been passed on, masked.
  std::string held_;
};

}  // namespace hutch::network
