#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "api/input.h"
#include "hutch/files.h"

namespace hutch::api::e2b {

// A file's metadata is its extended attributes with this prefix.
inline constexpr std::string_view kMetadataPrefix = "user.e2b.";
std::map<std::string, std::string> metadata_of(const FileInfo& file);

// Describes files as the message EntryInfo does, for the length of one call.
class Entries {
 public:
  Entries(GuestFiles files, std::stop_token stop)
      : files_(std::move(files)), stop_(std::move(stop)) {}

  // `file` has an absolute path.
  Json describe(const FileInfo& file);
  Json at(const std::string& path);
  std::optional<FileInfo> find(const std::string& path, GuestFiles::Links links) const;

 private:
  using Names = std::map<uint32_t, std::string>;

  std::string name_of(uint32_t id, const char* table, std::optional<Names>& names) const;

  GuestFiles files_;
  std::stop_token stop_;
  std::optional<Names> users_;
  std::optional<Names> groups_;
};

}  // namespace hutch::api::e2b
