#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "hutch/log.h"
#include "hutch/path.h"
#include "service/fleet/event.h"
#include "service/fleet/redaction.h"

namespace hutch {

class Database;
class EventTable;

// The record of what happened. A thread of its own stores each event at once, so that no call waits
// for a disk. Safe from many threads.
class Events {
 public:
  struct Options {
    // Without a path the record is in memory.
    std::optional<Path> path;
    // For each tenant and type.
    uint32_t kept = 0;
    std::function<std::vector<HiddenValue>(const Tenant&)> secrets_of;
    const HostClock* clock = nullptr;
    Log log;
  };

  explicit Events(Options options);
  ~Events();

  // Adds the time, and the thread's Caller. The details are redacted before they are stored: of
  // `variables`, and of the tenant's secrets. It never waits, and takes no lock but its own.
  void record(EventType type, Event event, std::vector<HiddenValue> variables = {});

  // It finds all that has been recorded.
  EventPage find(const EventQuery& query);
  // Grows with each record().
  uint64_t count() const;
  // Waits until count() is past `seen`, or for `timeout`.
  void wait_for_more(uint64_t seen, std::chrono::seconds timeout, const std::stop_token& stop);

  // Makes what has been recorded durable. Call it about once a second.
  void sync();
  // With all that has been recorded.
  Database& database();

 private:
  struct Pending {
    Event event;
    std::vector<HiddenValue> variables;
  };

  void store_in_background(const std::stop_token& stop);
  // Logs a failure, and keeps the events for the next call.
  void store_pending();
  std::vector<Event> redacted(std::vector<Pending> batch) const;
  EventTable& table();

  const Options options_;

  // Guards the next three members, and comes before mutex_.
  std::recursive_mutex store_mutex_;
  // Opened at the first use, since that reads all of it.
  std::unique_ptr<EventTable> table_;
  std::vector<Event> unstored_;
  bool has_failed_ = false;

  // Guards the next five members.
  mutable std::mutex mutex_;
  std::vector<Pending> pending_;
  size_t pending_bytes_ = 0;
  std::map<Tenant, size_t> pending_bytes_of_;
  uint64_t count_ = 0;
  uint64_t dropped_ = 0;
  std::condition_variable_any recorded_;

  std::jthread writer_;
};

}  // namespace hutch
