#include "service/oci/helper/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "base/fail.h"
#include "base/text.h"
#include "service/oci/helper/paths.h"

namespace hutch::oci {
namespace {

constexpr size_t kReadSize = 256 * kKiB;

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

// libarchive warns of a name that is not ASCII. Such a name is used as it is.
template <std::signed_integral Result>
Result check_tar(archive* handle, Result result) {
  if (result < 0 && result != ARCHIVE_WARN) {
    const char* const reason = archive_error_string(handle);
    fail(ErrorCode::kInvalidArgument, "cannot read it as a tar archive: {}",
         reason != nullptr ? escape(reason) : "it is damaged");
  }
  return result;
}

std::string text_of(const char* text) {
  return text != nullptr ? text : "";
}

// An absolute path counts from the image's root.
std::string normal_path(const char* name) {
  const std::string given = text_of(name);
  const std::vector<std::string_view> parts = parts_of(given);
  if (std::ranges::find(parts, "..") != parts.end()) {
    refuse_path(given, "has \"..\" in its path");
  }
  if (given.size() >= PATH_MAX) {
    refuse_path(given, fmt::format("has a path of more than {} bytes", PATH_MAX - 1));
  }
  return join(parts, "/");
}

uint32_t checked_id(int64_t id, std::string_view path) {
  if (id < 0 || id >= UINT32_MAX) {
    refuse_path(path, fmt::format("belongs to {}, which is no id of a user or a group", id));
  }
  return id;
}

// Some programs write each attribute in two notations.
std::vector<Xattr> xattrs_of(archive_entry* header) {
  std::vector<Xattr> xattrs;
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  archive_entry_xattr_reset(header);
  while (archive_entry_xattr_next(header, &name, &value, &size) == ARCHIVE_OK) {
    xattrs.push_back({text_of(name), std::string(static_cast<const char*>(value), size)});
  }
  std::ranges::sort(xattrs);
  const auto repeats = std::ranges::unique(xattrs, {}, &Xattr::name);
  xattrs.erase(repeats.begin(), repeats.end());
  return xattrs;
}

Entry entry_of(archive_entry* header) {
  Entry entry{.path = normal_path(archive_entry_pathname(header)),
              .mode = archive_entry_mode(header),
              .modified_seconds = archive_entry_mtime(header),
              .modified_nanoseconds = static_cast<uint32_t>(archive_entry_mtime_nsec(header)),
              .xattrs = xattrs_of(header)};
  entry.uid = checked_id(archive_entry_uid(header), entry.path);
  entry.gid = checked_id(archive_entry_gid(header), entry.path);
  if (const char* const shared = archive_entry_hardlink(header)) {
    entry.mode &= ~S_IFMT;
    entry.target = normal_path(shared);
  } else if (S_ISLNK(entry.mode)) {
    entry.target = text_of(archive_entry_symlink(header));
  } else if (S_ISREG(entry.mode)) {
    entry.size = std::max<int64_t>(archive_entry_size(header), 0);
  } else if (S_ISCHR(entry.mode) || S_ISBLK(entry.mode)) {
    entry.device_major = archive_entry_rdevmajor(header);
    entry.device_minor = archive_entry_rdevminor(header);
  }
  return entry;
}

uint64_t cost_of(const Entry& entry) {
  uint64_t cost = entry.size + kImageBlockSize + entry.target.size();
  for (const Xattr& xattr : entry.xattrs) {
    cost += sizeof xattr + xattr.name.size() + xattr.value.size();
  }
  return cost;
}

// A sparse file may end in a hole, for which libarchive gives nothing.
void copy_contents(archive* reader, uint64_t size, std::string& buffer, Output& layer) {
  for (uint64_t left = size; left > 0;) {
    const size_t wanted = std::min<uint64_t>(left, buffer.size());
    la_ssize_t count = archive_read_data(reader, buffer.data(), wanted);
    check_tar(reader, count < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
    if (count == 0) {
      std::fill_n(buffer.begin(), wanted, '\0');
      count = static_cast<la_ssize_t>(wanted);
    }
    layer.write({buffer.data(), static_cast<size_t>(count)});
    left -= count;
  }
  layer.pad_to_block();
}

void describe(const Entry& entry, archive_entry* header) {
  archive_entry_copy_pathname(header, entry.path.empty() ? "." : entry.path.c_str());
  archive_entry_set_mode(header, entry.mode | (entry.is_hard_link() ? S_IFREG : 0));
  archive_entry_set_uid(header, entry.uid);
  archive_entry_set_gid(header, entry.gid);
  archive_entry_set_mtime(header, entry.modified_seconds, entry.modified_nanoseconds);
  archive_entry_set_size(header, static_cast<int64_t>(entry.size));
  archive_entry_set_rdevmajor(header, entry.device_major);
  archive_entry_set_rdevminor(header, entry.device_minor);
  if (entry.is_hard_link()) {
    archive_entry_copy_hardlink(header, entry.target.c_str());
  } else if (S_ISLNK(entry.mode)) {
    archive_entry_copy_symlink(header, entry.target.c_str());
  }
  for (const auto& [name, value] : entry.xattrs) {
    archive_entry_xattr_add_entry(header, name.c_str(), value.data(), value.size());
  }
}

// libarchive's own reader of descriptors calls fstat(), which the confinement denies.
struct TarInput {
  int fd = -1;
  std::string buffer = std::string(kReadSize, '\0');
};

la_ssize_t read_more(archive* /*reader*/, void* data, const void** bytes) {
  TarInput& input = *static_cast<TarInput*>(data);
  *bytes = input.buffer.data();
  return ::read(input.fd, input.buffer.data(), input.buffer.size());
}

la_ssize_t append_to_string(archive* /*writer*/, void* string, const void* bytes, size_t size) {
  static_cast<std::string*>(string)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

}  // namespace

void tar_to_layer(int tar, uint64_t allowance, Output& layer) {
  const Archive reader(archive_read_new(), archive_free);
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_filter_zstd(reader.get());
  archive_read_support_filter_xz(reader.get());
  archive_read_support_filter_bzip2(reader.get());
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_empty(reader.get());
  TarInput input{tar};
  check_tar(reader.get(), archive_read_open(reader.get(), &input, nullptr, read_more, nullptr));

  std::vector<Entry> entries;
  std::string buffer(kReadSize, '\0');
  archive_entry* header = nullptr;
  for (uint64_t left = allowance;
       check_tar(reader.get(), archive_read_next_header(reader.get(), &header)) != ARCHIVE_EOF;) {
    Entry& entry = entries.emplace_back(entry_of(header));
    if (cost_of(entry) > left) {
      fail(ErrorCode::kLimitExceeded, "it unpacks to more than its limit of {}",
           format_size(allowance));
    }
    left -= cost_of(entry);
    entry.offset = entry.size > 0 ? layer.size() : 0;
    copy_contents(reader.get(), entry.size, buffer, layer);
  }
  layer.write(encode_index(entries, layer.size()));
}

void layer_to_tar(int layer, Output& tar) {
  // No exception may pass through libarchive, so it writes to a string.
  std::string written;
  const Archive writer(archive_write_new(), archive_free);
  archive_write_set_format_pax(writer.get());
  archive_write_set_format_option(writer.get(), "pax", "xattrheader", "SCHILY");
  archive_write_open(writer.get(), &written, nullptr, append_to_string, nullptr);
  Output contents([&](Bytes bytes) {
    check_tar(writer.get(), archive_write_data(writer.get(), bytes.data(), bytes.size()));
    tar.write(written);
    written.clear();
  });
  for (const Entry& entry : read_index(layer)) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> header(archive_entry_new(),
                                                                               archive_entry_free);
    describe(entry, header.get());
    check_tar(writer.get(), archive_write_header(writer.get(), header.get()));
    contents.copy(layer, entry.offset, entry.size);
    contents.flush();
  }
  check_tar(writer.get(), archive_write_close(writer.get()));
  tar.write(written);
}

}  // namespace hutch::oci
