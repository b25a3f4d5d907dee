#pragma once

#include <string>
#include <string_view>

#include "base/size.h"

namespace hutch::api {

inline constexpr size_t kMaxEditedSize = 16 * kMiB;

struct Edited {
  std::string file;
  size_t count = 0;
  // The first hunks of a unified diff.
  std::string diff;
};

// Replaces `old_text`, which must be in the file once unless `all`, and changes no other byte. Its
// LFs match CRLF too, and the line ends of `new_text` follow the file's unless it has a CR. Throws
// a message from which a model can mend its call.
Edited replace_text(std::string_view file, std::string_view old_text, std::string_view new_text,
                    bool all);

}  // namespace hutch::api
