#include "client/remote_files.h"

#include <algorithm>
#include <climits>

#include "base/fail.h"
#include "base/file_type_names.h"
#include "base/text.h"

namespace hutch::client {

namespace {

FileInfo read_file_info(const Json& file) {
  const FileType type = file_type_named(file["type"].text());
  return {.path = exact_name(file, "path"),
          .type = type,
          .mode = parse_integer<uint32_t>(file["mode"].text(), 8).value_or(0644),
          .link_target = type == FileType::kSymlink ? exact_name(file, "linkTarget") : ""};
}

http::Query mode_query(uint32_t mode) {
  return {{"mode", fmt::format("{:o}", mode)}};
}

}  // namespace

http::Query RemoteFiles::query_of(const std::string& path, http::Query more) const {
  more.emplace_back("path", path);
  more.emplace_back("user", user_);
  return more;
}

FileInfo RemoteFiles::stat(const std::string& path) const {
  return read_file_info(sandbox_.request("GET", {{"files", "stat"}, query_of(path)}));
}

void RemoteFiles::walk(const std::string& folder,
                       const std::function<void(const FileInfo&)>& visit) const {
  const http::Query everything = query_of(folder, {{"depth", std::to_string(PATH_MAX)}});
  // All is read first, because a proxy drops an answer that waits while a large file is copied.
  std::vector<FileInfo> files;
  sandbox_.list_files(everything, [&](const Json::Array& entries) {
    std::ranges::transform(entries, std::back_inserter(files), read_file_info);
  });
  std::ranges::for_each(files, visit);
}

void RemoteFiles::read(const std::string& path, const ByteSink& sink) const {
  sandbox_.read_file(query_of(path), sink);
}

void RemoteFiles::write(const std::string& path, uint32_t mode, const ByteSource& source) const {
  sandbox_.write_file(query_of(path, mode_query(mode)), source);
}

void RemoteFiles::make_directory(const std::string& path) const {
  sandbox_.request("POST", {{"files", "mkdir"}, query_of(path)});
}

void RemoteFiles::make_symlink(const std::string& path, const std::string& target) const {
  sandbox_.request("POST", {{"files", "symlink"}, query_of(path, {{"target", target}})});
}

void RemoteFiles::set_mode(const std::string& path, uint32_t mode) const {
  sandbox_.request("POST", {{"files", "chmod"}, query_of(path, mode_query(mode))});
}

}  // namespace hutch::client
