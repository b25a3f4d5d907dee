// The part of Store that keeps damaged files from being used.

#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>

#include "base/fail.h"
#include "base/file_lock.h"
#include "sandbox/store/page_cache.h"
#include "sandbox/store/store.h"

namespace hutch {
namespace {

constexpr auto kTrustInUncachedFile = std::chrono::hours(1);
constexpr std::string_view kWrongHash = "its contents do not match their hash";

}  // namespace

Fd Store::open_unchecked(const StoredFile& file) const {
  try {
    return open_file(path_of(file), O_RDONLY);
  } catch (const Error& error) {
    const bool missing = error.code() == ErrorCode::kFileNotFound;
    fail(missing ? ErrorCode::kSnapshotDamaged : error.code(), "{}", error.what());
  }
}

// A cached file is trusted, but hashing brings a file into the page cache before it is known to be
// whole. So hashing takes the file's flock exclusively, and the look into the cache takes it
// shared.
Fd Store::open(const StoredFile& file, const std::stop_token& stop) {
  Fd opened = open_unchecked(file);
  if (const FileLock looking(path_of(file), LOCK_SH, stop); is_trusted(file, opened.get())) {
    return opened;
  }
  if (const FileLock hashing(path_of(file), LOCK_EX, stop); !is_trusted(file, opened.get())) {
    check_contents(file, opened.get(), stop);
  }
  return opened;
}

std::vector<Fd> Store::open_all(std::span<const StoredFile> files, const std::stop_token& stop) {
  std::vector<Fd> opened;
  for (const StoredFile& file : files) {
    opened.push_back(open(file, stop));
  }
  return opened;
}

Fd Store::verify(const StoredFile& file, const std::stop_token& stop) {
  Fd opened = open_unchecked(file);
  const FileLock lock(path_of(file), is_in_page_cache(opened.get()) ? LOCK_SH : LOCK_EX, stop);
  check_contents(file, opened.get(), stop);
  return opened;
}

bool Store::is_trusted(const StoredFile& file, int opened) {
  Finding known{.changed_ns = file.changed_ns};
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = findings_.find(file.name); found != findings_.end()) {
      known = found->second;
    }
  }
  const int64_t changed = change_time_ns(opened);
  const auto was_checked_elsewhere = [&] {
    return known.changed_ns >= 0 &&
           read_file_if_present(checked_ / file.name) == std::to_string(changed);
  };
  return file_size(opened) == file.size &&
         (changed == known.changed_ns || was_checked_elsewhere()) &&
         (Clock::now() < known.trusted_until || is_in_page_cache(opened));
}

void Store::check_contents(const StoredFile& file, int opened, const std::stop_token& stop) {
  const int64_t changed = change_time_ns(opened);
  std::string hash;
  try {
    hash = hash_of_file(opened, stop);
  } catch (const Error& error) {
    // What is cached of the file has not been checked.
    drop_from_page_cache(opened);
    fail(error.code(), "{}: {}", path_of(file).native(), error.what());
  }
  if (hash != file.hash) {
    // Otherwise other processes would trust the cached pages, and those would hide a file that has
    // been put back.
    drop_from_page_cache(opened);
    fail_damaged(file, kWrongHash);
  }
  if (changed != file.changed_ns) {
    record_check(file.name, changed);
  }
  const bool is_cached = is_in_page_cache(opened);
  const std::lock_guard lock(mutex_);
  if (is_cached && changed == file.changed_ns) {
    findings_.erase(file.name);
  } else {
    findings_[file.name] = {changed, is_cached ? Deadline() : Clock::now() + kTrustInUncachedFile};
  }
}

void Store::fail_damaged(const StoredFile& file, std::string_view cause) {
  const std::lock_guard lock(mutex_);
  findings_[file.name] = {.changed_ns = -1};
  fail(ErrorCode::kSnapshotDamaged, "{} is damaged: {}", path_of(file).native(), cause);
}

bool Store::verify_on_disk(const StoredFile& file, const std::function<void(size_t)>& pace) {
  Hasher hasher;
  try {
    read_past_page_cache(open_file(path_of(file), O_RDONLY).get(), [&](Bytes piece) {
      hasher.add(piece);
      if (pace) {
        pace(piece.size());
      }
    });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kFileNotFound) {
      return false;
    }
    if (error.code() != ErrorCode::kInternal) {
      throw;
    }
    fail_damaged(file, error.what());
  }
  if (hasher.digest() != file.hash) {
    // verify() drops the cached copy only if that is damaged too: a whole one may be the last good
    // copy.
    verify(file);
    fail_damaged(file, kWrongHash);
  }
  return true;
}

void Store::verify_all(Manifest manifest, const std::stop_token& stop) {
  for (const StoredFile* file : manifest.files()) {
    if (!verify_on_disk(*file, [&](size_t) { throw_if_cancelled(stop); })) {
      fail_damaged(*file, "it is missing");
    }
  }
}

// Without the record, every launch of a batch job would hash the file again. It only saves time, so
// errors are ignored.
void Store::record_check(const std::string& name, int64_t changed_ns) const {
  ::mkdir(checked_.c_str(), 0700);
  std::ofstream(checked_ / name) << std::to_string(changed_ns);
}

void Store::trust(const StoredFile& file) {
  const std::lock_guard lock(mutex_);
  findings_[file.name].changed_ns = file.changed_ns;
}

}  // namespace hutch
