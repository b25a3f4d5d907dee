#include "api/tools/edit.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "api/format.h"
#include "base/fail.h"
#include "base/text.h"

namespace hutch::api {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kContextLines = 3;
constexpr size_t kMaxHunks = 20;
constexpr size_t kMaxShownLine = 1000;

// memmem(3) takes linear time, and string_view::find() does not.
size_t find_from(std::string_view text, std::string_view wanted, size_t from) {
  const void* const found =
      ::memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? kNowhere : static_cast<const char*>(found) - text.data();
}

size_t count_lines(std::string_view text) {
  return std::ranges::count(text, '\n');
}

// The start of the line that has `offset`, or of one so many lines earlier.
size_t line_start(std::string_view text, size_t offset, size_t earlier = 0) {
  size_t start = text.substr(0, offset).rfind('\n') + 1;
  for (; earlier > 0 && start > 0; --earlier) {
    start = text.substr(0, start - 1).rfind('\n') + 1;
  }
  return start;
}

// The end of so many lines from `offset`.
size_t lines_end(std::string_view text, size_t offset, size_t count) {
  for (; count > 0 && offset < text.size(); --count) {
    offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
  }
  return offset;
}

// The file as it is searched: with each CRLF as LF, if `folds`.
class FoldedText {
 public:
  FoldedText(std::string_view file, bool folds) {
    for (size_t found = 0; folds && (found = file.find("\r\n")) != kNowhere;) {
      text_ += file.substr(0, found);
      dropped_.push_back(static_cast<uint32_t>(text_.size()));
      file.remove_prefix(found + 1);
    }
    text_ += file;
  }

  std::string_view text() const { return text_; }

  // The offset of an LF becomes that of its CR.
  size_t in_file(size_t offset) const {
    return offset + (std::ranges::lower_bound(dropped_, offset) - dropped_.begin());
  }

  // Whether the line that has `offset` ends in CRLF. A last line with no end follows the one
  // before.
  bool has_crlf(size_t offset) {
    if (offset > line_end_ || !std::exchange(has_looked_, true)) {
      line_end_ = text_.find('\n', offset);
      is_crlf_ = std::ranges::binary_search(dropped_,
                                            line_end_ == kNowhere ? text_.rfind('\n') : line_end_);
    }
    return is_crlf_;
  }

 private:
  std::string text_;
  // The offsets in `text_` of the LFs that had a CR.
  std::vector<uint32_t> dropped_;
  // The offsets that has_crlf() is given never go down, so it keeps its last answer.
  bool has_looked_ = false;
  size_t line_end_ = 0;
  bool is_crlf_ = false;
};

// A replaced range of the old file, and where its replacement is in the new one.
struct Splice {
  size_t old_begin;
  size_t old_end;
  size_t new_begin;
  size_t new_end;
};

std::string marked_lines(std::string_view mark, std::string_view lines) {
  std::string text;
  for (size_t begin = 0; begin < lines.size();) {
    const size_t end = lines_end(lines, begin, 1);
    std::string_view line = lines.substr(begin, end - begin);
    line.remove_suffix(line.ends_with("\r\n") ? 2 : line.ends_with('\n') ? 1 : 0);
    text += fmt::format("{}{}\n", mark, cut_middle(line, kMaxShownLine));
    begin = end;
  }
  return text;
}

// Shows the file where the longest line of `old_text` that it has would put the rest.
[[noreturn]] void refuse_missing(std::string_view text, std::string_view old_text) {
  if (old_text.find("\uFFFD") != kNowhere) {
    fail(ErrorCode::kInvalidArgument,
         "oldText has \uFFFD, which only stands for bytes that are not UTF-8. Give a piece of the "
         "line that lies before or after them.");
  }
  size_t longest = 0;
  size_t start = kNowhere;
  for (size_t begin = 0, index = 0; begin < old_text.size() && index < 50; ++index) {
    const size_t end = lines_end(old_text, begin, 1);
    const std::string_view line = trim(old_text.substr(begin, end - begin));
    if (const size_t found = find_from(text, line, 0); line.size() > longest && found != kNowhere) {
      longest = line.size();
      start = line_start(text, found, index);
    }
    begin = end;
  }
  if (start == kNowhere) {
    fail(ErrorCode::kInvalidArgument,
         "No line of oldText is in the file. Read the file, and copy the text from it exactly.");
  }
  const size_t end = lines_end(text, start, count_lines(old_text) + 1);
  fail(ErrorCode::kInvalidArgument,
       "oldText is not in the file: it must match exactly, white space too. The closest text, from "
       "line {}, is:\n{}",
       count_lines(text.substr(0, start)) + 1, cut_middle(text.substr(start, end - start), 8000));
}

// Matches that overlap are ambiguous too.
void require_one(std::string_view text, std::string_view old_text, size_t first) {
  constexpr size_t kMaxShown = 5;
  std::string shown;
  size_t count = 0;
  for (size_t found = first; found != kNowhere && count <= kMaxShown;
       found = find_from(text, old_text, found + 1)) {
    if (++count <= kMaxShown) {
      const size_t start = line_start(text, found, 1);
      shown += fmt::format("At line {}:\n{}", count_lines(text.substr(0, found)) + 1,
                           marked_lines("", text.substr(start, lines_end(text, found, 2) - start)));
    }
  }
  if (count > 1) {
    fail(ErrorCode::kInvalidArgument,
         "oldText is in the file {} times. Add the lines around the one that you mean, or pass "
         "replaceAll.\n{}",
         count > kMaxShown ? fmt::format("more than {}", kMaxShown) : std::to_string(count), shown);
  }
}

std::string diff_of(std::string_view before, std::string_view after,
                    std::span<const Splice> splices) {
  std::string diff;
  for (size_t hunks = 0; !splices.empty() && hunks < kMaxHunks; ++hunks) {
    const size_t old_begin = line_start(before, splices.front().old_begin);
    const size_t new_begin = splices.front().new_begin - (splices.front().old_begin - old_begin);
    size_t old_end = 0;
    size_t new_end = 0;
    do {
      const Splice& splice = splices.front();
      const bool is_whole = (splice.old_end == 0 || before[splice.old_end - 1] == '\n') &&
                            (splice.new_end == 0 || after[splice.new_end - 1] == '\n');
      if (splice.old_end >= old_end) {
        old_end = lines_end(before, splice.old_end, is_whole ? 0 : 1);
      }
      new_end = splice.new_end + (old_end - splice.old_end);
      splices = splices.subspan(1);
    } while (!splices.empty() && splices.front().old_begin <= old_end);

    const size_t top = line_start(before, old_begin, kContextLines);
    const std::string above = marked_lines(" ", before.substr(top, old_begin - top));
    const std::string below = marked_lines(
        " ", before.substr(old_end, lines_end(before, old_end, kContextLines) - old_end));
    const std::string removed = marked_lines("-", before.substr(old_begin, old_end - old_begin));
    const std::string added = marked_lines("+", after.substr(new_begin, new_end - new_begin));
    const size_t context = count_lines(above) + count_lines(below);
    diff += fmt::format("@@ -{},{} +{},{} @@\n{}{}{}{}", count_lines(before.substr(0, top)) + 1,
                        context + count_lines(removed),
                        count_lines(after.substr(0, new_begin)) + 1 - count_lines(above),
                        context + count_lines(added), above, removed, added, below);
  }
  return splices.empty() ? diff : diff + "[The other changes are not shown.]\n";
}

void require_editable(std::string_view file, std::string_view inserted) {
  if (file.find('\0') != kNowhere) {
    fail(ErrorCode::kInvalidArgument,
         "The file is binary, or is text in UTF-16. Change it with runtime_exec.");
  }
  const auto is_ascii = [](char letter) { return static_cast<uint8_t>(letter) < 0x80; };
  if (!std::ranges::all_of(inserted, is_ascii) && !http::is_utf8(file)) {
    fail(ErrorCode::kInvalidArgument,
         "The file is not in UTF-8, so only ASCII can be added to it. Use an escape for each other "
         "character, or change the file with runtime_exec, in its own encoding.");
  }
}

// Each line end of `added` is like the one that it replaces, or else like that of the last line.
void append_with_line_ends(std::string& file, std::string_view added, FoldedText& folded,
                           size_t begin, size_t end) {
  for (const char letter : added) {
    if (letter == '\n') {
      file += folded.has_crlf(begin) ? "\r" : "";
      const size_t replaced = folded.text().substr(0, end).find('\n', begin);
      begin = replaced == kNowhere ? end : std::min(replaced + 1, end - 1);
    }
    file += letter;
  }
}

}  // namespace

Edited replace_text(std::string_view file, std::string_view old_text, std::string_view new_text,
                    bool all) {
  if (old_text.empty() || old_text == new_text) {
    fail(ErrorCode::kInvalidArgument, "{}",
         old_text.empty() ? "oldText is empty. To add text, give the line that it should follow in "
                            "both oldText and newText. To make a file, use runtime_write_file."
                          : "oldText and newText are the same, so nothing would change.");
  }
  const bool has_own_ends = new_text.find('\r') != kNowhere;
  // A model that has read CRLF may copy it, and yet write LF. That is no wish to change line ends,
  // unless they are all that differs.
  const FoldedText old_folded(old_text, !has_own_ends);
  old_text = old_folded.text() == new_text ? old_text : old_folded.text();
  FoldedText folded(file, old_text.find('\r') == kNowhere);
  const std::string_view text = folded.text();

  // What the two texts share at either end stays as the file has it.
  const auto shared = [&](auto one, auto other, size_t most) {
    return has_own_ends ? 0
                        : static_cast<size_t>(std::mismatch(one, one + most, other).first - one);
  };
  const size_t shortest = std::min(old_text.size(), new_text.size());
  const size_t head = shared(old_text.begin(), new_text.begin(), shortest);
  const size_t tail = shared(old_text.rbegin(), new_text.rbegin(), shortest - head);
  const std::string_view added = new_text.substr(head, new_text.size() - head - tail);
  require_editable(file, added);

  size_t found = find_from(text, old_text, 0);
  if (found == kNowhere) {
    refuse_missing(text, old_text);
  }
  if (!all) {
    require_one(text, old_text, found);
  }
  Edited edited;
  std::vector<Splice> splices;
  size_t copied = 0;
  for (; found != kNowhere; found = find_from(text, old_text, found + old_text.size())) {
    const size_t begin = found + head;
    const size_t end = found + old_text.size() - tail;
    edited.file += file.substr(copied, folded.in_file(begin) - copied);
    const size_t new_begin = edited.file.size();
    if (has_own_ends) {
      edited.file += added;
    } else {
      append_with_line_ends(edited.file, added, folded, begin, end);
    }
    copied = folded.in_file(end);
    splices.push_back({folded.in_file(begin), copied, new_begin, edited.file.size()});
    if (edited.file.size() > 2 * kMaxEditedSize || splices.size() > 100'000) {
      fail(ErrorCode::kLimitExceeded, "The change is too large. Make it with runtime_exec.");
    }
  }
  edited.file += file.substr(copied);
  edited.count = splices.size();
  edited.diff = diff_of(file, edited.file, splices);
  return edited;
}

}  // namespace hutch::api
