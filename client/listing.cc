#include "client/listing.h"

#include <array>
#include <string>

#include "base/size.h"
#include "client/answer.h"

namespace hutch::client {

namespace {

// An entry has two paths, each of under 4 KiB before it is escaped.
constexpr size_t kMaxEntrySize = kMiB;

// Finds where the entries begin and end, and leaves the parsing to Json.
class EntrySplitter {
 public:
  // Whether the end of the whole answer has come.
  bool is_done() const { return is_done_; }

  Json::Array take(std::string_view text) {
    Json::Array entries;
    for (const char letter : text) {
      const bool was_in_entry = depth_ >= kEntryDepth;
      track(letter);
      if (was_in_entry || depth_ >= kEntryDepth) {
        entry_ += letter;
      }
      if (was_in_entry && depth_ < kEntryDepth) {
        entries.push_back(Json::parse(entry_));
        entry_.clear();
      }
    }
    if (entry_.size() > kMaxEntrySize) {
      fail_broken_off();
    }
    return entries;
  }

 private:
  // Inside the answer, its list and an entry.
  static constexpr int kEntryDepth = 3;

  void track(char letter) {
    if (is_escaped_) {
      is_escaped_ = false;
    } else if (is_in_string_) {
      is_escaped_ = letter == '\\';
      is_in_string_ = letter != '"';
    } else if (letter == '"') {
      is_in_string_ = true;
    } else if (letter == '{' || letter == '[') {
      ++depth_;
    } else if (letter == '}' || letter == ']') {
      is_done_ = --depth_ == 0;
    }
  }

  std::string entry_;
  int depth_ = 0;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
  bool is_done_ = false;
};

}  // namespace

void read_listing(http::BodyReader& body, const OnEntries& on_entries) {
  EntrySplitter splitter;
  std::array<char, http::Stream::kBufferSize> piece;  // NOLINT(*-member-init): filled by read()
  while (const size_t count = body.read(piece)) {
    if (const Json::Array entries = splitter.take({piece.data(), count}); !entries.empty()) {
      on_entries(entries);
    }
  }
  if (!splitter.is_done()) {
    fail_broken_off();
  }
}

}  // namespace hutch::client
