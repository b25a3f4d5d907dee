#include "api/tools/tools.h"

#include "api/format.h"
#include "api/input.h"
#include "base/format.h"
#include "base/text.h"
#include "hutch/error.h"
#include "hutch/files.h"
#include "service/fleet/managed_sandbox.h"

namespace hutch::api {

namespace {

// Many results must fit in a model's context. The descriptions in definitions.cc repeat these
// limits.
constexpr std::chrono::seconds kDefaultTimeout(60);
constexpr size_t kMaxOutput = 32 * kKiB;
constexpr size_t kMaxText = 64 * kKiB;
constexpr size_t kMaxEntries = 1000;
constexpr int64_t kMaxDepth = 32;
// In base64 this is just under the 5 MB that models commonly accept.
constexpr size_t kMaxImage = 3584 * kKiB;

Json text_block(std::string_view text) {
  return Json::Object{{"type", "text"}, {"text", text}};
}

Json result_of(Json::Array blocks) {
  return Json::Object{{"content", std::move(blocks)}, {"isError", false}};
}

Json text_result(std::string_view text) {
  return result_of({text_block(text)});
}

Json structured_result(Json outcome) {
  Json result = text_result(outcome.dump());
  result.set("structuredContent", std::move(outcome));
  return result;
}

Json exec_tool(Sandbox& sandbox, const Input& input, const std::stop_token& stop) {
  Command command;
  command.shell = input.required_text("command");
  command.cwd = input.text("cwd").value_or("");
  const std::chrono::milliseconds timeout =
      input.seconds("timeoutSeconds").value_or(kDefaultTimeout);
  if (timeout.count() == 0) {
    input.refuse("timeoutSeconds", "must be more than 0");
  }
  command.timeout_ms = timeout.count();
  const CommandResult ran = sandbox.processes().run(std::move(command), {}, stop);

  Json outcome = Json::Object{{"exitCode", ran.exit.code},
                              {"stdout", output_text(ran.out, kMaxOutput)},
                              {"stderr", output_text(ran.err, kMaxOutput)}};
  if (ran.exit.timed_out) {
    outcome.set("note",
                fmt::format("The command was killed after {} s. Raise timeoutSeconds, or end "
                            "the command with & to run it in the background.",
                            std::chrono::duration<double>(timeout).count()));
  } else if (ran.exit.out_of_memory) {
    outcome.set("note",
                fmt::format("The command was killed because the sandbox's {} of memory ran out.",
                            format_size(sandbox.shape().memory)));
  }
  return structured_result(std::move(outcome));
}

std::optional<std::string_view> image_type(std::string_view start) {
  if (start.starts_with("\x89PNG\r\n\x1a\n")) {
    return "image/png";
  }
  if (start.starts_with("\xff\xd8\xff")) {
    return "image/jpeg";
  }
  if (start.starts_with("GIF87a") || start.starts_with("GIF89a")) {
    return "image/gif";
  }
  if (start.starts_with("RIFF") && start.size() >= 12 && start.substr(8, 4) == "WEBP") {
    return "image/webp";
  }
  return std::nullopt;
}

void read_more_than(FileReader& reader, size_t size, std::string& bytes) {
  while (bytes.size() <= size) {
    const std::optional<std::string> piece = reader.next();
    if (!piece) {
      return;
    }
    bytes += *piece;
  }
}

Json text_page(const FileInfo& file, uint64_t offset, std::string_view bytes) {
  if (bytes.empty()) {
    return text_result(offset == 0 ? fmt::format("[{} is empty.]", file.path)
                                   : fmt::format("[{} has only {} bytes.]", file.path, file.size));
  }
  const bool has_more = bytes.size() > kMaxText;
  const std::string_view page = has_more ? without_split_end(bytes.substr(0, kMaxText)) : bytes;
  if (page.find('\0') != std::string_view::npos) {
    return tool_error(fmt::format("{} is a binary file of {} bytes. Inspect it with runtime_exec.",
                                  file.path, file.size));
  }
  std::string text(page);
  if (!http::is_utf8(page)) {
    text += "\n[Some bytes are not UTF-8, and are shown as \uFFFD.]";
  }
  if (has_more) {
    text += fmt::format("\n[Cut here: the file has {} bytes. To read on, pass offset {}.]",
                        file.size, offset + page.size());
  }
  return text_result(text);
}

Json read_file_tool(Sandbox& sandbox, const Input& input, const std::stop_token& stop) {
  const std::string path = input.required_text("path");
  const uint64_t offset = input.integer("offset", 0, INT64_MAX).value_or(0);
  FileReader reader = sandbox.files().open(path, {.offset = offset, .length = kMaxImage + 1}, stop);
  std::string bytes;
  read_more_than(reader, kMaxText, bytes);
  const std::optional<std::string_view> type = offset == 0 ? image_type(bytes) : std::nullopt;
  if (!type) {
    return text_page(reader.info(), offset, bytes);
  }
  read_more_than(reader, kMaxImage, bytes);
  if (bytes.size() > kMaxImage) {
    return tool_error(fmt::format(
        "{} is an image of {}, over the limit of {}. Make a smaller copy, and read that.",
        reader.info().path, format_size(reader.info().size), format_size(kMaxImage)));
  }
  const Json image =
      Json::Object{{"type", "image"}, {"data", http::to_base64(bytes)}, {"mimeType", *type}};
  return result_of({image});
}

Json write_file_tool(Sandbox& sandbox, const Input& input, const std::stop_token& stop) {
  const std::string path = input.required_text("path");
  const std::optional<std::string> content = input.content("content");
  if (!content) {
    input.refuse("content", "is required");
  }
  const FileInfo file = sandbox.files().write(path, *content, std::nullopt, stop);
  return text_result(fmt::format("Wrote {} {} to {}", content->size(),
                                 content->size() == 1 ? "byte" : "bytes", file.path));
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

Json list_files_tool(Sandbox& sandbox, const Input& input, const std::stop_token& stop) {
  const std::string path = input.text("path").value_or("");
  const auto depth = static_cast<uint32_t>(input.integer("depth", 1, kMaxDepth).value_or(1));
  FileListing listing = sandbox.files().list(path.empty() ? "." : path, depth, stop);
  std::string text;
  size_t count = 0;
  while (const std::optional<FileInfo> file = listing.next()) {
    if (count == kMaxEntries || text.size() > kMaxText) {
      text += fmt::format(
          "[Cut after {} entries. List a subdirectory, or use find with runtime_exec.]", count);
      break;
    }
    text += entry_line(*file) + "\n";
    ++count;
  }
  return text_result(count == 0 ? "[The directory is empty.]" : text);
}

bool model_can_fix(ErrorCode code) {
  using enum ErrorCode;
  return code == kInvalidArgument || code == kLimitExceeded || code == kUnsupported ||
         code == kFileNotFound || code == kIsDirectory || code == kNotDirectory ||
         code == kAlreadyExists || code == kPermissionDenied || code == kNoSpace;
}

Json run_named_tool(Sandbox& sandbox, std::string_view name, Json arguments,
                    const std::stop_token& stop) {
  if (name == "runtime_exec") {
    return exec_tool(sandbox, Input(std::move(arguments), {"command", "cwd", "timeoutSeconds"}),
                     stop);
  }
  if (name == "runtime_read_file") {
    return read_file_tool(sandbox, Input(std::move(arguments), {"path", "offset"}), stop);
  }
  if (name == "runtime_write_file") {
    return write_file_tool(sandbox, Input(std::move(arguments), {"path", "content"}), stop);
  }
  return list_files_tool(sandbox, Input(std::move(arguments), {"path", "depth"}), stop);
}

// The note goes in the structured content if there is any, because some clients show a model only
// that and others only the text blocks.
void add_note(Json& result, const std::string& note) {
  Json outcome = result["structuredContent"];
  if (outcome.is_null()) {
    Json::Array blocks = result["content"].items();
    blocks.push_back(text_block("\n[" + note + "]"));
    result.set("content", std::move(blocks));
    return;
  }
  outcome.set("note", outcome["note"].is_null() ? note : outcome["note"].text() + " " + note);
  result = structured_result(std::move(outcome));
}

}  // namespace

Json run_tool(ManagedSandbox& managed, std::string_view name, Json arguments,
              const std::stop_token& stop) {
  if (!is_tool(name)) {
    throw Error(ErrorCode::kNotFound, no_such_tool(name));
  }
  const ManagedSandbox::Use use(managed);
  Sandbox& sandbox = managed.sandbox();
  if (sandbox.status().state == SandboxState::kCrashed) {
    sandbox.wake();
  }
  Json result;
  try {
    result = run_named_tool(sandbox, name, std::move(arguments), stop);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kSandboxCrashed) {
      sandbox.wake();
      result =
          tool_error("The sandbox went down during this call, which may have had some effect.");
    } else if (model_can_fix(error.code())) {
      result = tool_error(error.what());
    } else {
      throw;
    }
  }
  if (const std::optional<std::string> loss = managed.take_unreported_loss()) {
    add_note(result, "The sandbox was restarted: " + *loss);
  }
  return result;
}

}  // namespace hutch::api
