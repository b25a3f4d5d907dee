#include "sandbox/store/draft.h"

#include <sys/stat.h>

#include "base/fail.h"
#include "base/io.h"
#include "base/random.h"
#include "base/size.h"

namespace hutch {
namespace {

constexpr size_t kNameBytes = 16;
constexpr size_t kBufferSize = 256 * kKiB;

int64_t time_ns(int file, timespec stat::* which) {
  struct stat status{};
  check(::fstat(file, &status), "read a file's times");
  return (status.*which).tv_sec * 1'000'000'000 + (status.*which).tv_nsec;
}

}  // namespace

Draft::Draft(Path folder, std::stop_token stop, Naming naming)
    : stop_(std::move(stop)),
      naming_(naming),
      path_(std::move(folder) / (random_id(kNameBytes) + ".draft")),
      file_(naming == Naming::kNamed ? open_file(path_, O_RDWR | O_CREAT | O_EXCL, 0400)
                                     : open_file(path_.parent_path(), O_RDWR | O_TMPFILE, 0400)) {}

Draft::~Draft() {
  if (file_) {
    ::unlink(path_.c_str());
  }
}

void Draft::write(Bytes bytes) {
  if (buffer_.size() + bytes.size() > kBufferSize) {
    flush();
  }
  if (bytes.size() >= kBufferSize) {
    write_through(bytes);
  } else {
    buffer_ += to_string_view(bytes);
  }
}

LayerWriter Draft::layer_writer() {
  return LayerWriter([this](Bytes bytes) { write(bytes); });
}

int Draft::flush() {
  write_through(to_bytes(buffer_));
  buffer_.clear();
  return file_.get();
}

void Draft::write_through(Bytes bytes) {
  throw_if_cancelled(stop_);
  hasher_.add(bytes);
  try {
    write_all(file_.get(), bytes);
  } catch (const Error& error) {
    fail(error.code(), "{} in {}", error.what(), path_.parent_path().native());
  }
}

StoredFile Draft::commit(std::string name) {
  sync_file(flush());
  return rename_to(name.empty() ? path_.stem().native() : std::move(name)).first;
}

std::pair<StoredFile, Fd> Draft::commit_unsynced() {
  flush();
  return rename_to(path_.stem());
}

std::pair<StoredFile, Fd> Draft::rename_to(std::string name) {
  const Path path = path_.parent_path() / name;
  if (naming_ == Naming::kUnnamed) {
    link_open_file(file_.get(), path_);
  }
  check(::rename(path_.c_str(), path.c_str()), "name {}", path.native());

  Fd file = std::move(file_);
  StoredFile stored{
      .name = std::move(name),
      .hash = hash(),
      .size = file_size(file.get()),
      .changed_ns = change_time_ns(file.get()),
  };
  return {std::move(stored), std::move(file)};
}

int64_t change_time_ns(int file) {
  return time_ns(file, &stat::st_ctim);
}

int64_t modification_time_ns(int file) {
  return time_ns(file, &stat::st_mtim);
}

}  // namespace hutch
