#include "sandbox/asset_files.h"

#include <sys/stat.h>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "bundle/reader.h"

namespace hutch {
namespace {

std::span<const bundle::Member> own_members(const Path& path) {
  const bundle::Reader* const own = bundle::is_inside(path) ? bundle::Reader::own() : nullptr;
  return own != nullptr ? own->members() : std::span<const bundle::Member>();
}

Path path_of_member(const bundle::Member& member) {
  return Path(bundle::kOwnFile) / member.name;
}

const bundle::Member* find_member(const Path& asset) {
  for (const bundle::Member& member : own_members(asset)) {
    if (path_of_member(member) == asset) {
      return &member;
    }
  }
  return nullptr;
}

}  // namespace

bool asset_exists(const Path& asset) {
  return bundle::is_inside(asset) ? find_member(asset) != nullptr : file_exists(asset);
}

std::vector<Path> list_assets(const Path& folder) {
  if (::access(folder.c_str(), R_OK) == 0) {
    return list_folder(folder);
  }
  std::vector<Path> assets;
  for (const bundle::Member& member : own_members(folder)) {
    if (path_of_member(member).parent_path() == folder) {
      assets.push_back(path_of_member(member));
    }
  }
  return assets;
}

std::string version_of_asset(const Path& asset) {
  if (const bundle::Member* const member = find_member(asset)) {
    return member->hash;
  }
  struct stat status{};
  if (::stat(asset.c_str(), &status) < 0) {
    const std::string reason = std::generic_category().message(errno);
    fail(ErrorCode::kBootFailed, "cannot find {}: {}; build or install Hutch again", asset.native(),
         reason);
  }
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void read_asset(const Path& asset, const std::function<void(Bytes)>& consume) {
  if (const bundle::Member* const member = find_member(asset)) {
    bundle::Reader::own()->read(*member, consume);
  } else {
    read_in_chunks(open_file(asset, O_RDONLY).get(), consume);
  }
}

Fd open_asset(const Path& asset) {
  if (find_member(asset) == nullptr) {
    return open_file(asset, O_RDONLY);
  }
  Fd file = make_memory_file("");
  read_asset(asset, [&](Bytes chunk) { write_all(file.get(), chunk); });
  return file;
}

}  // namespace hutch
