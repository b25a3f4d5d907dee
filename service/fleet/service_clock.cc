#include "service/fleet/service_clock.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/store/hash.h"
#include "service/fleet/database.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration kLongestTick = 3s;
constexpr size_t kStampDigits = 19;

// A stamp has a fixed size, so that it can be rewritten in place even on a full disk.
std::string format_stamp(ServiceTime time) {
  const std::string digits = fmt::format("{:0{}}", time.time_since_epoch().count(), kStampDigits);
  return fmt::format("{} {}\n", digits, hash_of(digits));
}

// Gives nothing if the stamp is empty or damaged.
std::optional<ServiceTime> parse_stamp(std::string_view text) {
  const ServiceTime time(
      std::chrono::milliseconds(parse_integer<int64_t>(text.substr(0, kStampDigits)).value_or(0)));
  return text == format_stamp(time) ? std::optional(time) : std::nullopt;
}

}  // namespace

ServiceClock::ServiceClock(Database& database, const Path& stamp, const HostClock& host)
    : database_(database), host_(host) {
  std::string state;
  database.query("SELECT reading, state, intact FROM checked_clock", {}, [&](Row& row) {
    saved_ = row.time<ServiceTime>();
    state = row.text();
  });
  if (!stamp.empty()) {
    stamp_ = open_file(stamp, O_RDWR | O_CREAT);
    const std::optional<ServiceTime> stamped = parse_stamp(read_file(stamp));
    if (state == "new" && stamped.value_or(ServiceTime()) == ServiceTime()) {
      // Only the first stamp is synced. A later one that lags after a power cut is harmless, since
      // only a stamp that is ahead marks the database as stale.
      write_stamp({});
      sync_file(stamp_.get());
      sync_directory(stamp.parent_path());
    } else if (state == "new" || !stamped || *stamped > saved_) {
      history_ = History::kStale;
      saved_ = std::max(saved_, stamped.value_or(saved_));
    } else if (state != "closed") {
      history_ = History::kUnclean;
    }
  }
  reading_at_tick_ = saved_.time_since_epoch();
}

ServiceTime ServiceClock::reading_at(Deadline moment) const {
  const Clock::duration reading = reading_at_tick_ + std::min(moment - ticked_at_, kLongestTick);
  return ServiceTime(std::chrono::floor<ServiceTime::duration>(reading));
}

ServiceTime ServiceClock::now() const {
  const std::scoped_lock lock(mutex_);
  return reading_at(host_.now());
}

Time ServiceClock::date_of(ServiceTime time) const {
  const std::scoped_lock lock(mutex_);
  const Time zero = host_.date() - reading_at(host_.now()).time_since_epoch();
  // The two clocks are not read at the same moment, so `zero` jitters. Follow only a real step, so
  // that one time keeps giving the same date.
  if (std::chrono::abs(zero - date_of_zero_) > 1s) {
    date_of_zero_ = zero;
  }
  return date_of_zero_ + time.time_since_epoch();
}

void ServiceClock::tick() {
  const std::scoped_lock lock(mutex_);
  const Deadline moment = host_.now();
  const Clock::duration gap = moment - std::exchange(ticked_at_, moment);
  reading_at_tick_ += std::min(gap, kLongestTick);
  if (gap > kLongestTick) {
    last_outage_ = reading_at(moment);
  }
}

void ServiceClock::note_outage() {
  const std::scoped_lock lock(mutex_);
  last_outage_ = reading_at(host_.now());
}

ServiceTime ServiceClock::last_outage() const {
  const std::scoped_lock lock(mutex_);
  return last_outage_;
}

void ServiceClock::save_as(std::string_view state) {
  const std::scoped_lock lock(save_mutex_);
  // Each saved reading must be above the last, or a backup made between the two would pass for
  // current.
  saved_ = std::max(now(), saved_ + 1ms);
  try {
    database_.execute("UPDATE clock SET reading = ?, state = ?", {saved_, state});
  } catch (const Error&) {
    database_.sync();  // A full disk can still take the commits that were made before.
    throw;
  }
  database_.sync();
  if (stamp_) {
    write_stamp(saved_);
  }
}

void ServiceClock::write_stamp(ServiceTime time) const {
  const std::string text = format_stamp(time);
  write_at(stamp_.get(), 0, to_bytes(text));
  if (file_size(stamp_.get()) != text.size()) {
    resize_file(stamp_.get(), text.size());
  }
}

}  // namespace hutch
