#include <algorithm>

#include "api/call.h"
#include "api/routes.h"
#include "base/file_type_names.h"
#include "base/format.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "hutch/files.h"

// A path is a query parameter, because percent-encoding can carry any byte and JSON cannot.

namespace hutch::api {

namespace {

constexpr size_t kListingPieceSize = 64 * kKiB;

std::string mode_text(uint32_t mode) {
  return fmt::format("{:04o}", mode & 07777);
}

bool needs_no_escape(char letter) {
  return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
}

// A JSON string cannot hold a name that is not UTF-8, so the exact bytes go in a second field.
std::string name_members(std::string_view field, const std::string& name) {
  if (std::ranges::all_of(name, needs_no_escape)) {
    return fmt::format(R"("{}":"{}")", field, name);
  }
  std::string text = fmt::format(R"("{}":{})", field, Json(name).dump());
  if (!http::is_utf8(name)) {
    text += fmt::format(R"(,"{}Base64":"{}")", field, http::to_base64(name));
  }
  return text;
}

std::string attributes_member(const FileInfo& file) {
  Json::Object attributes;
  for (const auto& [name, value] : file.attributes) {
    attributes.push_back({name, value});
  }
  return attributes.empty() ? "" : R"(,"attributes":)" + Json(attributes).dump();
}

// Formatted directly, because building a Json for each entry is slower than the guest's walk.
std::string file_text(const FileInfo& file) {
  return fmt::format(
      R"({{{},"type":"{}","size":{},"mode":"{}","uid":{},"gid":{},"modifiedAt":"{}"{}{}}})",
      name_members("path", file.path), file_type_name(file.type), static_cast<int64_t>(file.size),
      mode_text(file.mode), file.uid, file.gid, format_time(file.modified_at_ms),
      file.type == FileType::kSymlink ? "," + name_members("linkTarget", file.link_target) : "",
      attributes_member(file));
}

Json file_json(const FileInfo& file) {
  return Json::parse(file_text(file));
}

std::optional<uint32_t> read_mode(const Input& query) {
  const std::optional<std::string> text = query.text("mode");
  if (!text) {
    return std::nullopt;
  }
  const std::optional<uint32_t> mode = parse_integer<uint32_t>(*text, 8);
  if (!mode || *mode > 07777) {
    query.refuse("mode", "must be octal permissions, such as 644");
  }
  return mode;
}

GuestFiles files_of(Call& call, const Input& query) {
  const GuestFiles files = call.sandbox().files().as_user(query.text("user").value_or(""));
  return query.flag("attributes").value_or(false) ? files.with_attributes() : files;
}

void handle_read_file(Call& call) {
  const Input query = call.query({"path", "offset", "length", "user"});
  const std::string path = query.required_text("path");
  FileRange range;
  range.offset = query.size("offset").value_or(range.offset);
  range.length = query.size("length").value_or(range.length);
  FileReader reader = files_of(call, query).open(path, range, call.stop_token());

  call.exchange().set_timeout(http::kForever);
  http::BodyWriter& writer = call.begin("application/octet-stream",
                                        {{"Hutch-File-Size", std::to_string(reader.info().size)},
                                         {"Hutch-File-Mode", mode_text(reader.info().mode)}});
  while (const std::optional<std::string> piece = reader.next()) {
    writer.write(*piece);
  }
  writer.finish();
}

void handle_write_file(Call& call) {
  const Input query = call.query({"path", "mode", "attribute", "user"});
  const std::string path = query.required_text("path");
  const std::optional<uint32_t> mode = read_mode(query);
  FileWriter writer = files_of(call, query).create(path, mode, call.stop_token());
  for (const std::string& attribute : query.texts("attribute")) {
    const size_t equals = attribute.find('=');
    if (equals == std::string::npos) {
      query.refuse("attribute", "must be NAME=VALUE");
    }
    writer.set_attribute({attribute.substr(0, equals), attribute.substr(equals + 1)});
  }
  call.exchange().set_timeout(http::kForever);
  call.read_body(std::bind_front(&FileWriter::write, &writer));
  call.reply(file_json(writer.commit()));
}

void handle_remove_file(Call& call) {
  const Input query = call.query({"path", "recursive", "user"});
  const std::string path = query.required_text("path");
  if (query.flag("recursive").value_or(false)) {
    files_of(call, query).remove_tree(path, call.stop_token());
  } else {
    files_of(call, query).remove(path, call.stop_token());
  }
  call.reply_empty();
}

// A listing may be of any length, so it is sent as it is walked.
void list_files(Call& call) {
  const Input query = call.query({"path", "depth", "attributes", "user"});
  const std::string path = query.text("path").value_or(".");
  const auto depth = static_cast<uint32_t>(query.integer("depth", 1, UINT32_MAX).value_or(1));
  FileListing listing = files_of(call, query).list(path, depth, call.stop_token());

  // The client may be piping it to a pager.
  call.exchange().set_timeout(http::kForever);
  http::BodyWriter& writer = call.begin("application/json");
  std::string pending = R"({"entries":[)";
  std::string_view separator;
  while (const std::optional<FileInfo> file = listing.next()) {
    pending += std::exchange(separator, ",");
    pending += file_text(*file);
    if (pending.size() >= kListingPieceSize) {
      writer.write(std::exchange(pending, {}));
    }
  }
  writer.finish(pending + "]}\n");
}

void stat_file(Call& call) {
  const Input query = call.query({"path", "followLinks", "attributes", "user"});
  const std::string path = query.required_text("path");
  const auto links = query.flag("followLinks").value_or(true) ? GuestFiles::Links::kFollow
                                                              : GuestFiles::Links::kDescribe;
  call.reply(file_json(files_of(call, query).stat(path, links, call.stop_token())));
}

void handle_rename_file(Call& call) {
  const Input query = call.query({"path", "to", "user"});
  const std::string path = query.required_text("path");
  const std::string to = query.required_text("to");
  files_of(call, query).rename(path, to, call.stop_token());
  call.reply_empty();
}

void make_directory(Call& call) {
  const Input query = call.query({"path", "user"});
  const std::string path = query.required_text("path");
  files_of(call, query).make_directory(path, call.stop_token());
  call.reply_empty();
}

void make_symlink(Call& call) {
  const Input query = call.query({"path", "target", "user"});
  const std::string path = query.required_text("path");
  const std::string target = query.required_text("target");
  files_of(call, query).make_symlink(path, target, call.stop_token());
  call.reply_empty();
}

void set_mode(Call& call) {
  const Input query = call.query({"path", "mode", "user"});
  const std::string path = query.required_text("path");
  const std::optional<uint32_t> mode = read_mode(query);
  if (!mode) {
    query.refuse("mode", "is required");
  }
  files_of(call, query).set_mode(path, *mode, call.stop_token());
  call.reply_empty();
}

}  // namespace

Routes file_routes() {
  return {
      {"GET", "/v1/sandboxes/{id}/files", handle_read_file},
      {"PUT", "/v1/sandboxes/{id}/files", handle_write_file},
      {"DELETE", "/v1/sandboxes/{id}/files", handle_remove_file},
      {"GET", "/v1/sandboxes/{id}/files/list", list_files},
      {"GET", "/v1/sandboxes/{id}/files/stat", stat_file},
      {"POST", "/v1/sandboxes/{id}/files/rename", handle_rename_file},
      {"POST", "/v1/sandboxes/{id}/files/mkdir", make_directory},
      {"POST", "/v1/sandboxes/{id}/files/symlink", make_symlink},
      {"POST", "/v1/sandboxes/{id}/files/chmod", set_mode},
  };
}

}  // namespace hutch::api
