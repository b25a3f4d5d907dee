// A search is a command, so that it is bounded and can be killed. Hutch's images have ripgrep, and
// a user's may have only find and grep.

#include <algorithm>

#include "api/format.h"
#include "api/lines.h"
#include "api/tools/glob.h"
#include "api/tools/tools.h"
#include "base/fail.h"
#include "base/text.h"
#include "hutch/files.h"
#include "hutch/sandbox.h"

namespace hutch::api {

namespace {

constexpr size_t kMaxFound = 500;
constexpr size_t kMaxShownMatch = 300;

// Each prints a line for each find, with a NUL after the path where its program can.
// $1 is the path, $2 and $3 are flags, and $4 and $5 the pattern as ripgrep and as grep take it.
constexpr const char* kFindScript = R"(
command -v rg >/dev/null &&
  exec rg --no-config --no-messages --no-require-git --hidden --glob '!.git' $2 --files "$1"
exec find -H "$1" -name .git -prune -o -type f -print 2>/dev/null)";
constexpr const char* kSearchScript = R"(
command -v rg >/dev/null &&
  exec rg --no-config --no-messages --no-require-git --hidden --glob '!.git' $2 $3 --crlf \
    --engine auto --null --with-filename --line-number --regexp "$4" "$1"
echo | grep -Eq -e "$5"
[ $? -le 1 ] && exec find -H "$1" -name .git -prune -o -type f -exec grep -EHIn $3 -e "$5" {} + 2>/dev/null)";

// grep takes \d for a "d".
std::string for_grep(std::string_view pattern) {
  std::string extended;
  bool is_in_class = false;
  for (size_t index = 0; index < pattern.size(); ++index) {
    const std::string_view token = pattern.substr(index, pattern[index] == '\\' ? 2 : 1);
    index += token.size() - 1;
    is_in_class = token == "[" || (is_in_class && token != "]");
    extended += token == "\\d"   ? (is_in_class ? "0-9" : "[0-9]")
                : token == "\\D" ? "[^0-9]"
                                 : token;
  }
  return extended;
}

// The size of the path in PATH\0LINE:TEXT or PATH:LINE:TEXT.
size_t path_size_in(std::string_view line) {
  if (const size_t null = line.find('\0'); null != line.npos) {
    return null;
  }
  for (size_t colon = line.find(':'); colon != line.npos; colon = line.find(':', colon + 1)) {
    const size_t after = line.find_first_not_of("0123456789", colon + 1);
    if (after > colon + 1 && line.substr(std::min(after, line.size())).starts_with(':')) {
      return colon;
    }
  }
  return line.size();
}

class Search {
 public:
  Search(const ToolCall& call, std::string_view glob, bool has_text)
      : call_(call), has_text_(has_text), root_(call.input.text("path").value_or("")) {
    const FileInfo info = call.sandbox.files().stat(root_.empty() ? "." : root_,
                                                    GuestFiles::Links::kFollow, call.stop);
    root_ = root_.starts_with('~') || root_.starts_with('/') ? info.path
            : root_.empty() || root_ == "."                  ? "."
                                                             : "./" + root_;
    if (!glob.empty() && info.type == FileType::kDirectory) {
      glob_.emplace(glob.substr(glob.starts_with(info.path + "/") ? info.path.size() : 0));
    }
  }

  Json run(const char* script, const std::vector<std::string>& more) {
    const bool includes_ignored = call_.input.flag("includeIgnored").value_or(false);
    Command command{
        .argv = {"sh", "-c", script, "search", root_, includes_ignored ? "--no-ignore" : ""},
        .timeout_ms = static_cast<uint64_t>(call_.time_left().count())};
    command.argv.insert(command.argv.end(), more.begin(), more.end());
    ProcessOutput output = call_.sandbox.processes().stream(std::move(command), call_.stop);
    output.wake_if_paused();
    LineSplitter lines(8 * kKiB);
    std::string complaint;
    while (const std::optional<OutputChunk> chunk = output.next()) {
      if (chunk->stream == OutputStream::kStderr) {
        complaint = (complaint + chunk->bytes).substr(0, 2000);
        continue;
      }
      lines.add(chunk->bytes, std::bind_front(&Search::add, this));
      if (is_full_) {
        call_.kill_if_running(output.process().id);
        return listed("[There are more. Narrow the search.]");
      }
    }
    if (output.exit().timed_out) {
      return listed("[The search ran out of time. Narrow its path.]");
    }
    if (found_.empty() && !complaint.empty()) {
      return tool_error(complaint);
    }
    return listed(!found_.empty() ? ""
                  : includes_ignored
                      ? "[Nothing matches.]"
                      : "[Nothing matches. For what .gitignore names, pass includeIgnored.]");
  }

 private:
  void add(std::string_view line) {
    std::string_view path = line.substr(0, has_text_ ? path_size_in(line) : line.size());
    std::string_view rest = line.substr(std::min(path.size() + 1, line.size()));
    const std::string_view below = path.substr(std::min(root_.size(), path.size()));
    while (path.starts_with("./")) {
      path.remove_prefix(2);
    }
    // A model may write its glob from the searched folder, or from the working one.
    if (is_full_ || (glob_ && !glob_->matches(below) && !glob_->matches(path))) {
      return;
    }
    rest.remove_suffix(rest.ends_with('\r') ? 1 : 0);
    const std::string text =
        has_text_ ? fmt::format(":{}{}", without_split_end(rest.substr(0, kMaxShownMatch)),
                                rest.size() > kMaxShownMatch ? " [...]" : "")
                  : "";
    size_ += path.size() + text.size() + 1;
    is_full_ = found_.size() == kMaxFound || size_ > kMaxText;
    if (!is_full_) {
      found_.emplace_back(path, text);
    }
  }

  Json listed(std::string_view note) {
    std::ranges::stable_sort(found_, {}, [](const auto& each) -> auto& { return each.first; });
    std::string text;
    for (const auto& [path, rest] : found_) {
      text += fmt::format("{}{}\n", path, rest);
    }
    return text_result(text.append(note));
  }

  const ToolCall& call_;
  bool has_text_;
  std::string root_;
  std::optional<Glob> glob_;
  std::vector<std::pair<std::string, std::string>> found_;
  size_t size_ = 0;
  bool is_full_ = false;
};

}  // namespace

Json search_files_tool(const ToolCall& call) {
  const std::string pattern = call.input.required_text("pattern");
  const bool ignores_case = call.input.flag("ignoreCase").value_or(false);
  return Search(call, call.input.text("glob").value_or(""), true)
      .run(kSearchScript, {ignores_case ? "-i" : "", pattern, for_grep(pattern)});
}

Json find_files_tool(const ToolCall& call) {
  return Search(call, call.input.required_text("glob"), false).run(kFindScript, {});
}

}  // namespace hutch::api
