#include "service/oci/helper/erofs_inode.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/codec.h"
#include "service/oci/helper/paths.h"

namespace hutch::oci {
namespace {

static_assert(sizeof(ErofsInode) == 64);

constexpr size_t kXattrHeaderSize = 12;
constexpr size_t kFolderItemSize = 12;

// By their EROFS_XATTR_INDEX_*.
constexpr std::array<std::pair<std::string_view, uint8_t>, 5> kXattrPrefixes{{
    {"user.", 1},
    {"system.posix_acl_access", 2},
    {"system.posix_acl_default", 3},
    {"trusted.", 4},
    {"security.", 6},
}};

// The guest's overlay would obey the first kind, and the second is the label of the maker's host.
bool is_left_out(std::string_view name) {
  return name.starts_with("trusted.overlay.") || name == "security.selinux";
}

// FT_* in Linux's fs_types.h.
uint8_t file_type_of(uint32_t mode) {
  constexpr std::array<uint32_t, 7> kTypes{S_IFREG, S_IFDIR,  S_IFCHR, S_IFBLK,
                                           S_IFIFO, S_IFSOCK, S_IFLNK};
  return std::ranges::find(kTypes, mode & S_IFMT) - kTypes.begin() + 1;
}

}  // namespace

ErofsInode inode_of(const Entry& entry, std::string_view xattrs) {
  const uint32_t minor = entry.device_minor;
  return {
      .xattr_words =
          static_cast<uint16_t>(xattrs.empty() ? 0 : (xattrs.size() - kXattrHeaderSize) / 4 + 1),
      .mode = static_cast<uint16_t>(entry.mode | (S_ISLNK(entry.mode) ? ACCESSPERMS : 0)),
      .size = entry.size,
      // new_encode_dev() in Linux.
      .first_block_or_device = (minor & 0xff) | entry.device_major << 8 | (minor & ~0xffU) << 12,
      .uid = entry.uid,
      .gid = entry.gid,
      .modified_seconds = entry.modified_seconds,
      .modified_nanoseconds = entry.modified_nanoseconds,
  };
}

std::string encode_xattrs(const Entry& entry) {
  std::string bytes;
  for (const Xattr& xattr : entry.xattrs) {
    const auto* const prefix = std::ranges::find_if(
        kXattrPrefixes, [&](const auto& each) { return xattr.name.starts_with(each.first); });
    if (prefix == kXattrPrefixes.end() || is_left_out(xattr.name)) {
      continue;
    }
    const std::string name = xattr.name.substr(prefix->first.size());
    if (xattr.name.size() > UINT8_MAX || bytes.size() + xattr.value.size() > UINT16_MAX) {
      refuse_path(entry.path, "has extended attributes that are too large");
    }
    bytes += encode(static_cast<uint8_t>(name.size()), prefix->second,
                    static_cast<uint16_t>(xattr.value.size()));
    bytes += name + xattr.value;
    bytes.resize(round_up(bytes.size(), 4));
  }
  return bytes.empty() ? "" : std::string(kXattrHeaderSize, '\0') + bytes;
}

// Each block has the records of as many items as fit, and then their names.
std::string encode_folder(std::span<const FolderItem> items) {
  std::string bytes;
  while (!items.empty()) {
    bytes.resize(round_up(bytes.size(), kImageBlockSize));
    size_t count = 0;
    for (size_t used = 0; count < items.size(); ++count) {
      used += kFolderItemSize + items[count].name.size();
      if (used > kImageBlockSize) {
        break;
      }
    }
    std::string names;
    for (const FolderItem& item : items.first(count)) {
      bytes += encode(item.nid, static_cast<uint16_t>(count * kFolderItemSize + names.size()),
                      file_type_of(item.mode), uint8_t{0});
      names += item.name;
    }
    bytes += names;
    items = items.subspan(count);
  }
  return bytes;
}

}  // namespace hutch::oci
