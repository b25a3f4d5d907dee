#include "api/e2b/entries.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "hutch/error.h"

namespace hutch::api::e2b {
namespace {

// As Go's fs.FileMode prints itself.
std::string permissions_of(const FileInfo& file) {
  std::string text = file.type == FileType::kDirectory ? "d"
                     : file.type == FileType::kSymlink ? "L"
                                                       : "-";
  constexpr std::string_view kLetters = "rwxrwxrwx";
  for (size_t index = 0; index < kLetters.size(); ++index) {
    text += (file.mode & (S_IRUSR >> index)) != 0 ? kLetters[index] : '-';
  }
  return text;
}

const char* type_name(FileType type) {
  switch (type) {
    case FileType::kFile:
      return "FILE_TYPE_FILE";
    case FileType::kDirectory:
      return "FILE_TYPE_DIRECTORY";
    case FileType::kSymlink:
      return "FILE_TYPE_SYMLINK";
    default:
      return "FILE_TYPE_UNSPECIFIED";
  }
}

// What a path that leads nowhere gives. A loop of links is kInvalidArgument.
bool is_about_the_path(const Error& error) {
  using enum ErrorCode;
  const ErrorCode code = error.code();
  return code == kFileNotFound || code == kNotDirectory || code == kIsDirectory ||
         code == kPermissionDenied || code == kInvalidArgument || code == kLimitExceeded;
}

}  // namespace

std::map<std::string, std::string> metadata_of(const FileInfo& file) {
  std::map<std::string, std::string> metadata;
  for (const auto& [name, value] : file.attributes) {
    if (name.starts_with(kMetadataPrefix)) {
      metadata.emplace(name.substr(kMetadataPrefix.size()), value);
    }
  }
  return metadata;
}

std::optional<FileInfo> Entries::find(const std::string& path, GuestFiles::Links links) const try {
  return files_.stat(path, links, stop_);
} catch (const Error& error) {
  if (!is_about_the_path(error)) {
    throw;
  }
  return std::nullopt;
}

// The tables have lines of NAME:x:ID:..., as in passwd(5) and group(5).
std::string Entries::name_of(uint32_t id, const char* table, std::optional<Names>& names) const {
  if (!names) {
    names.emplace();
    try {
      const std::string text = files_.read(table, kMiB, stop_);
      for (const std::string_view line : split(text, '\n')) {
        const std::string_view rest = line.substr(line.find(':', line.find(':') + 1) + 1);
        if (const auto number = parse_integer<uint32_t>(rest.substr(0, rest.find(':')))) {
          names->emplace(*number, line.substr(0, std::min<size_t>(line.find(':'), 256)));
        }
      }
    } catch (const Error& error) {
      if (!is_about_the_path(error)) {
        throw;
      }
    }
  }
  return names->try_emplace(id, std::to_string(id)).first->second;
}

// A link has the type and the mode of what it leads to.
Json Entries::describe(const FileInfo& file) {
  const Path path = Path(file.path).lexically_normal();
  const bool is_link = file.type == FileType::kSymlink;
  const FileInfo target =
      is_link ? find(file.path, GuestFiles::Links::kFollow).value_or(file) : file;
  Json entry = Json::Object{{"name", path.filename().native()},
                            {"type", type_name(target.type)},
                            {"path", path.native()},
                            {"size", std::to_string(file.size)},
                            {"mode", target.mode & ACCESSPERMS},
                            {"permissions", permissions_of(file)},
                            {"owner", name_of(file.uid, "/etc/passwd", users_)},
                            {"group", name_of(file.gid, "/etc/group", groups_)},
                            {"modifiedTime", format_time(file.modified_at_ms)},
                            {"metadata", metadata_of(target)}};
  if (is_link) {
    entry.set("isSymlink", true);
    entry.set("symlinkTarget", (path.parent_path() / file.link_target).lexically_normal().native());
  }
  return entry;
}

Json Entries::at(const std::string& path) {
  return describe(files_.stat(path, GuestFiles::Links::kDescribe, stop_));
}

}  // namespace hutch::api::e2b
