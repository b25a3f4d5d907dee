#include "http/certificate_watch.h"

#include <sys/stat.h>

#include <array>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/ticker.h"

namespace hutch::http {
namespace {

constexpr std::chrono::seconds kCertificateCheckInterval(1);

// Polling sees through any chain of symbolic links and works on any file system, unlike inotify.
class CertificateWatch {
 public:
  CertificateWatch(Path chain, Path key, Log log)
      : chain_(std::move(chain)),
        key_(std::move(key)),
        log_(std::move(log)),
        last_seen_(version()),
        loaded_(last_seen_),
        current_(TlsContext::server(chain_, key_)),
        ticker_(kCertificateCheckInterval, [this] { check_files(); }) {}

  TlsContext current() const {
    const std::lock_guard lock(mutex_);
    return current_;
  }

 private:
  using FileVersion = std::tuple<dev_t, ino_t, off_t, time_t, long>;
  using Version = std::array<FileVersion, 2>;

  static FileVersion version_of(const Path& file) {
    struct stat status{};
    // A pipe never counts as changed: opening it again would wait for a writer.
    if (::stat(file.c_str(), &status) < 0 || !S_ISREG(status.st_mode)) {
      return {};
    }
    return {status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
            status.st_ctim.tv_nsec};
  }

  Version version() const { return {version_of(chain_), version_of(key_)}; }

  void check_files() try {
    // Wait until the files have been still for one round: a chain that has been written only up to
    // the end of its first certificate would load.
    const Version seen = version();
    if (std::exchange(last_seen_, seen) != seen) {
      last_error_.clear();
      return;
    }
    if (seen == loaded_) {
      return;
    }
    const TlsContext fresh = TlsContext::server(chain_, key_);
    if (version() == seen) {
      loaded_ = seen;
      put_in_force(fresh);
      log_(LogLevel::kInfo, "certificate_reloaded", {{"file", chain_}});
    }
  } catch (const Error& error) {
    if (std::exchange(last_error_, error.what()) != error.what()) {
      log_(LogLevel::kWarning, "certificate_not_reloaded",
           {{"file", chain_}, {"reason", error.what()}});
    }
  }

  void put_in_force(const TlsContext& fresh) {
    const std::lock_guard lock(mutex_);
    current_ = fresh;
  }

  const Path chain_;
  const Path key_;
  const Log log_;
  // Only the ticker's thread uses these three.
  Version last_seen_;
  Version loaded_;
  std::string last_error_;

  // Guards `current_`. No other lock is taken under it.
  mutable std::mutex mutex_;
  TlsContext current_;
  Ticker ticker_;
};

}  // namespace

TlsContext watch_certificate(const Path& chain, const Path& key, Log log) {
  const auto watch = std::make_shared<CertificateWatch>(chain, key, std::move(log));
  return TlsContext::server([watch] { return watch->current(); });
}

}  // namespace hutch::http
