#include "api/e2b/uploads.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/fail.h"
#include "base/io.h"
#include "base/random.h"
#include "base/size.h"
#include "sandbox/store/hash.h"
#include "service/fleet/images.h"

namespace hutch::api::e2b {
namespace {

constexpr std::chrono::hours kKeepUploads(24);
constexpr uint64_t kMaxUploadedBytes = 32 * kGiB;
constexpr uint64_t kCheckRoomEvery = 16 * kMiB;

}  // namespace

Uploads::Uploads(const Fleet& fleet, const Tenant& tenant)
    : fleet_(fleet),
      folder_(fleet.home().options().path / "e2b-uploads"),
      prefix_(sha256_of(tenant.name) + "-") {}

std::string Uploads::name_of(std::string_view hash) {
  return sha256_of(hash);
}

bool Uploads::has(const std::string& name) const {
  return ::utimensat(AT_FDCWD, (folder_ / (prefix_ + name)).c_str(), nullptr, 0) == 0;
}

void Uploads::add(const std::string& name, const std::function<void(const Sink&)>& receive) const {
  make_private_directories(folder_);
  const uint64_t earlier = remove_old();
  const Fd file = open_file(folder_, O_WRONLY | O_TMPFILE);
  uint64_t size = 0;
  uint64_t next_check = 0;
  receive([&](std::string_view bytes) {
    size += bytes.size();
    if (earlier + size > kMaxUploadedBytes) {
      fail(ErrorCode::kLimitExceeded, "a day's uploads for templates can have at most {}",
           format_size(kMaxUploadedBytes));
    }
    if (size >= next_check) {
      fleet_.images().check_room();
      next_check = size + kCheckRoomEvery;
    }
    write_all(file.get(), to_bytes(bytes));
  });
  sync_file(file.get());
  // Several builds may upload the same archive at once.
  const Path draft = folder_ / (prefix_ + random_id());
  link_open_file(file.get(), draft);
  rename_file(draft, folder_ / (prefix_ + name));
}

Fd Uploads::open(const std::string& name) const {
  if (!has(name)) {
    fail(ErrorCode::kNotFound, "the files of this step were not uploaded");
  }
  return open_file(folder_ / (prefix_ + name), O_RDONLY);
}

uint64_t Uploads::remove_old() const {
  const auto oldest = std::chrono::system_clock::now() - kKeepUploads;
  uint64_t size = 0;
  for (const Path& path : list_folder(folder_)) {
    struct stat status{};
    if (::stat(path.c_str(), &status) < 0) {
      continue;
    }
    if (std::chrono::system_clock::from_time_t(status.st_mtime) < oldest) {
      remove_file(path);
    } else if (path.filename().native().starts_with(prefix_)) {
      size += status.st_size;
    }
  }
  return size;
}

}  // namespace hutch::api::e2b
