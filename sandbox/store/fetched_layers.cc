#include "sandbox/store/fetched_layers.h"

#include <sys/file.h>

#include "base/codec.h"
#include "base/fail.h"
#include "base/random.h"
#include "sandbox/store/locked_entry.h"

namespace hutch {
namespace {

constexpr auto kPinLifetime = std::chrono::hours(1);

std::vector<Path> files_in(const Path& folder) {
  return file_exists(folder) ? list_folder(folder) : std::vector<Path>();
}

Path entry_of(const Store& store, std::string_view holder, std::string_view digest) {
  return store.root() / "fetched" / sha256_of(encode(holder, digest));
}

// Entries are written in place, since they bear locks. One that is cut short counts as none.
std::optional<StoredFile> read_fetched_entry(const Path& entry) try {
  const std::string contents = read_file(entry);
  StoredFile file{.shared = true};
  Decoder decoder(to_bytes(contents));
  decoder(file.name, file.hash, file.size, file.changed_ns);
  return file;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

// The pin gets its name only once it is locked, since it might otherwise be taken for abandoned.
FetchedLayers::FetchedLayers(Store& store)
    : store_(store), pin_(store.root() / "pins" / random_id()) {
  make_private_directories(store.root() / "fetched");
  make_private_directories(pin_.parent_path());
  const Fd file = open_file(pin_.parent_path(), O_WRONLY | O_TMPFILE);
  pin_lock_ = FileLock(fmt::format("/proc/self/fd/{}", file.get()), LOCK_EX);
  link_open_file(file.get(), pin_);
}

FileLock FetchedLayers::lock(const Store& store, std::string_view holder, std::string_view digest,
                             const std::stop_token& stop) {
  make_private_directories(store.root() / "fetched");
  return lock_entry(entry_of(store, holder, digest), stop);
}

void FetchedLayers::pin(const std::string& name) {
  store_.keep(name);
  write_all(open_file(pin_, O_WRONLY | O_APPEND).get(), to_bytes(fmt::format("\"{}\"", name)));
}

bool FetchedLayers::is_whole(const StoredFile& file) try {
  store_.open(file);
  return true;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kSnapshotDamaged) {
    throw;
  }
  return false;
}

std::optional<StoredFile> FetchedLayers::find(std::string_view holder, std::string_view digest) {
  const std::optional<StoredFile> file = read_fetched_entry(entry_of(store_, holder, digest));
  if (!file) {
    return std::nullopt;
  }
  const FileLock hold = store_.hold();
  pin(file->name);
  return is_whole(*file) ? file : std::nullopt;
}

StoredFile FetchedLayers::add(Draft& draft, const std::string& sha256) {
  const int written = draft.flush();
  StoredFile file{.name = sha256, .hash = draft.hash(), .size = file_size(written)};
  const FileLock hold = store_.hold();
  pin(sha256);
  // Running guests may have mapped the file that is there, and would share no page with a new one.
  if (file_exists(store_.path_of(file)) && is_whole(file)) {
    file.changed_ns = change_time_ns(open_file(store_.path_of(file), O_RDONLY).get());
  } else {
    file = draft.commit(sha256);
    store_.trust(file);
  }
  store_.sync();
  file.shared = true;
  return file;
}

void FetchedLayers::remember(std::string_view holder, std::string_view digest,
                             const StoredFile& file) const {
  write_file(entry_of(store_, holder, digest),
             encode(file.name, file.hash, file.size, file.changed_ns));
}

void FetchedLayers::read_pins(const Store& store, NamedFiles& named) {
  for (const Path& pin : files_in(store.root() / "pins")) {
    remove_entry_if(pin, [&] {
      std::error_code gone;
      const auto written = std::filesystem::last_write_time(pin, gone);
      return !gone && std::chrono::abs(std::chrono::file_clock::now() - written) > kPinLifetime;
    });
    named.add(read_file_if_present(pin).value_or(""));
  }
}

void FetchedLayers::remove_abandoned_pins(const Store& store) {
  for (const Path& pin : files_in(store.root() / "pins")) {
    remove_entry_if(pin, [] { return true; });
  }
}

void FetchedLayers::remove_unused(const Store& store) {
  for (const Path& entry : files_in(store.root() / "fetched")) {
    remove_entry_if(entry, [&] {
      const std::optional<StoredFile> file = read_fetched_entry(entry);
      return !file || !file_exists(store.path_of(*file));
    });
  }
}

}  // namespace hutch
