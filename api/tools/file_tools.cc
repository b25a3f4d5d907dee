#include "api/format.h"
#include "api/service.h"
#include "api/tools/edit.h"
#include "api/tools/images.h"
#include "api/tools/tools.h"
#include "base/fail.h"
#include "base/text.h"
#include "hutch/files.h"
#include "service/fleet/managed_sandbox.h"

namespace hutch::api {

namespace {

constexpr size_t kMaxEntries = 1000;
constexpr int64_t kMaxDepth = 32;

void read_more_than(FileReader& reader, size_t size, std::string& bytes) {
  while (bytes.size() <= size) {
    const std::optional<std::string> piece = reader.next();
    if (!piece) {
      return;
    }
    bytes += *piece;
  }
}

// Leaves `bytes` at the start of that line, and returns how many bytes came before it.
uint64_t skip_to_line(const ToolCall& call, FileReader& reader, int64_t wanted,
                      std::string& bytes) {
  const Deadline give_up = Clock::now() + call.time_left();
  uint64_t skipped = 0;
  bool is_mid_line = false;
  for (int64_t line = 1; wanted > 1;) {
    size_t start = 0;
    for (size_t end = 0; line < wanted && (end = bytes.find('\n', start)) != bytes.npos; ++line) {
      start = end + 1;
    }
    start = line < wanted ? bytes.size() : start;
    is_mid_line = start > 0 ? bytes[start - 1] != '\n' : is_mid_line;
    skipped += start;
    bytes.erase(0, start);
    read_more_than(reader, 0, bytes);
    if (bytes.empty()) {
      fail(ErrorCode::kInvalidArgument, "{} has only {} lines.", reader.info().path,
           line - (is_mid_line ? 0 : 1));
    }
    if (line == wanted) {
      break;
    }
    if (Clock::now() > give_up) {
      fail(ErrorCode::kLimitExceeded, "That line is too far in. Use sed -n with runtime_exec.");
    }
  }
  return skipped;
}

// The size of the whole lines that fit in a page, up to `most`, and their number.
std::pair<size_t, int64_t> whole_lines(std::string_view bytes, int64_t most) {
  size_t size = 0;
  int64_t count = 0;
  for (; count < most && size < bytes.size(); ++count) {
    const size_t end = std::min(bytes.find('\n', size), bytes.size() - 1) + 1;
    if (end > kMaxText) {
      break;
    }
    size = end;
  }
  return {size, count};
}

Json text_page(const FileInfo& file, std::string_view page, std::string_view way_on) {
  if (page.find('\0') != std::string_view::npos) {
    return tool_error(fmt::format("{} is a binary file of {} bytes. Inspect it with runtime_exec.",
                                  file.path, file.size));
  }
  std::string text(page);
  if (!http::is_utf8(page)) {
    text += "\n[Some bytes are not UTF-8, and are shown as \uFFFD.]";
  }
  return text_result(way_on.empty() ? text : fmt::format("{}\n[{}]", text, way_on));
}

// A name is quoted only if it would otherwise be misread, as one with a line break would.
std::string shown_name(std::string_view name) {
  std::string quoted = quote(name);
  return quoted.size() == name.size() + 2 ? std::string(name) : quoted;
}

std::string entry_line(const FileInfo& file) {
  switch (file.type) {
    case FileType::kDirectory:
      return shown_name(file.path) + "/";
    case FileType::kSymlink:
      return shown_name(file.path) + " -> " + shown_name(file.link_target);
    case FileType::kFile:
      return fmt::format("{} ({})", shown_name(file.path), format_size(file.size));
    default:
      return shown_name(file.path);
  }
}

// If the file is missing, the error lists what the nearest folder on its way has.
FileReader open_or_suggest(const ToolCall& call, const std::string& path,
                           FileRange range = {}) try {
  return call.sandbox.files().open(path, range, call.stop);
} catch (const Error& missing) {
  constexpr size_t kMaxNames = 50;
  constexpr int kMaxLevels = 8;
  Path folder = path;
  for (int level = 0; missing.code() == ErrorCode::kFileNotFound && level < kMaxLevels; ++level) {
    folder = folder.has_parent_path() ? folder.parent_path() : ".";
    std::vector<std::string> names;
    try {
      FileListing listing = call.sandbox.files().list(folder, 1, call.stop);
      for (std::optional<FileInfo> file; names.size() <= kMaxNames && (file = listing.next());) {
        names.push_back(names.size() == kMaxNames
                            ? "..."
                            : shown_name(file->path) +
                                  (file->type == FileType::kDirectory ? "/" : ""));
      }
    } catch (const Error&) {
      continue;
    }
    fail(missing.code(), "{}. {} has: {}", missing.what(), quote(folder.native()),
         names.empty() ? "nothing" : join(names, ", "));
  }
  throw;
}

std::string required_content(const Input& input, std::string_view name) {
  std::optional<std::string> content = input.content(name);
  if (!content) {
    input.refuse(name, "is required");
  }
  return std::move(*content);
}

}  // namespace

Json read_file_tool(const ToolCall& call) {
  const Input& input = call.input;
  const std::string path = input.required_text("path");
  uint64_t offset = input.integer("offset", 0, INT64_MAX).value_or(0);
  const int64_t first = input.integer("startLine", 1, INT32_MAX).value_or(1);
  const int64_t most = input.integer("lineCount", 1, INT64_MAX).value_or(INT64_MAX);
  if (offset > 0 && first > 1) {
    input.refuse("offset", "counts bytes and 'startLine' counts lines: give only one of them");
  }
  const bool counts_lines = offset == 0 && (input.has("startLine") || input.has("lineCount"));
  FileReader reader = open_or_suggest(call, path, {.offset = offset});
  const FileInfo& file = reader.info();
  std::string bytes;
  read_more_than(reader, kMaxText, bytes);
  if (offset == 0 && image_type(bytes)) {
    read_more_than(reader, kMaxImage, bytes);
    return result_of({image_block(bytes)});
  }
  if (bytes.empty()) {
    return text_result(offset == 0 ? fmt::format("[{} is empty.]", file.path)
                                   : fmt::format("[{} has only {} bytes.]", file.path, file.size));
  }
  offset += skip_to_line(call, reader, first, bytes);
  read_more_than(reader, kMaxText, bytes);
  const auto [size, count] = whole_lines(bytes, most);
  const std::string_view page = count > 0 ? std::string_view(bytes).substr(0, size)
                                          : without_split_end({bytes.data(), kMaxText});
  if (page.size() == bytes.size()) {
    return text_page(file, page, "");
  }
  return text_page(file, page,
                   counts_lines && count > 0
                       ? fmt::format("Lines {} to {}. To read on, pass startLine {}.", first,
                                     first + count - 1, first + count)
                       : fmt::format("Cut here: the file has {} bytes. To read on, pass offset {}.",
                                     file.size, offset + page.size()));
}

Json write_file_tool(const ToolCall& call) {
  const std::string path = call.input.required_text("path");
  const std::string content = required_content(call.input, "content");
  const FileInfo file = call.sandbox.files().write(path, content, std::nullopt, call.stop);
  return text_result(fmt::format("Wrote {} {} to {}", content.size(),
                                 content.size() == 1 ? "byte" : "bytes", file.path));
}

Json list_files_tool(const ToolCall& call) {
  const std::string path = call.input.text("path").value_or("");
  const auto depth = static_cast<uint32_t>(call.input.integer("depth", 1, kMaxDepth).value_or(1));
  FileListing listing = call.sandbox.files().list(path.empty() ? "." : path, depth, call.stop);
  std::string text;
  size_t count = 0;
  while (const std::optional<FileInfo> file = listing.next()) {
    const std::string line = entry_line(*file) + "\n";
    if (count == kMaxEntries || text.size() + line.size() > kMaxText) {
      text += fmt::format(
          "[Cut after {} entries. List a subdirectory, or use find with runtime_exec.]", count);
      break;
    }
    text += line;
    ++count;
  }
  return text_result(text.empty() ? "[The directory is empty.]" : text);
}

Json edit_file_tool(const ToolCall& call) {
  const std::string path = call.input.required_text("path");
  const std::string old_text = required_content(call.input, "oldText");
  const std::string new_text = required_content(call.input, "newText");
  const bool all = call.input.flag("replaceAll").value_or(false);
  // A model makes several calls at once, and one edit must not undo another.
  const NameLocks::Lock lock(call.service.edit_locks(), call.managed.tenant(), call.managed.id());
  FileReader reader = open_or_suggest(call, path);
  std::string bytes;
  read_more_than(reader, reader.info().size > kMaxEditedSize ? 0 : kMaxEditedSize, bytes);
  if (std::max<uint64_t>(bytes.size(), reader.info().size) > kMaxEditedSize) {
    return tool_error(fmt::format("The file has over {}. Change it with runtime_exec.",
                                  format_size(kMaxEditedSize)));
  }
  const Edited edited = replace_text(bytes, old_text, new_text, all);
  const FileInfo file = call.sandbox.files().write(path, edited.file, std::nullopt, call.stop);
  return text_result(fmt::format("Made {} {} in {}\n{}", edited.count,
                                 edited.count == 1 ? "change" : "changes", file.path,
                                 cut_middle(edited.diff, kMaxText / 2)));
}

}  // namespace hutch::api
