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
  // The value as it is, in base64 and in hexadecimal. Unless it is short, also in any letter case,
  // in UTF-16, and escaped as in URLs, JSON and HTML.
  void add(std::string_view value);
  void add_exactly(std::string text);

  // The most bytes that a value takes in any of those forms.
  size_t reach() const { return reach_; }

  void mask(std::string& whole) const;

  // Returns what is now safe to pass on. The last few bytes are held back unless they end a line.
  // How many never depends on whether they look like a secret, or a guest that can have its own
  // bytes echoed could guess one letter by letter.
  std::string feed(std::string_view piece);
  size_t held_size() const { return held_.size(); }
  // Ends the stream, and returns the rest.
  std::string finish();

 private:
  void add_forms(const std::string& value);
  void add_loosely(std::string_view text);
  void cover(std::string_view text, std::string& masked) const;

  std::vector<std::string> exact_;
  // These are sought in the text with its escapes undone.
  std::vector<std::string> loose_;
  size_t reach_ = 0;
  // As it came, since one value may hold another, and as it will go.
  std::string held_;
  std::string held_masked_;
};

}  // namespace hutch::network
