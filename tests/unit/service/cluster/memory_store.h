#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.h"
#include "service/cluster/object_store.h"

namespace hutch::cluster {

// An ObjectStore in memory. Each put_if() is atomic, as in a real store.
class MemoryStore final : public ObjectStore {
 public:
  std::string url_of(const std::string& key) const override { return "memory:" + key; }

  std::optional<Object> get(const std::string& key) const override {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(key);
    return found == objects_.end() ? std::nullopt : std::optional(found->second);
  }

  std::vector<std::string> list(const std::string& folder) const override {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> keys;
    for (const auto& [key, object] : objects_) {
      if (key.starts_with(folder + "/")) {
        keys.push_back(key.substr(folder.size() + 1));
      }
    }
    return keys;
  }

  void put(const std::string& key, std::string_view contents) const override {
    const std::lock_guard lock(mutex_);
    objects_[key] = make_object(contents);
  }

  bool put_if(const std::string& key, std::string_view contents,
              const std::string& etag) const override {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(key);
    if ((found == objects_.end() ? "" : found->second.etag) != etag) {
      return false;
    }
    objects_[key] = make_object(contents);
    return true;
  }

  void remove(const std::string& key) const override {
    const std::lock_guard lock(mutex_);
    objects_.erase(key);
  }

 private:
  // As in S3, equal contents have equal ETags.
  static Object make_object(std::string_view contents) {
    return {std::string(contents), std::to_string(std::hash<std::string_view>()(contents))};
  }

  mutable std::mutex mutex_;
  mutable std::map<std::string, Object> objects_;
};

// One machine's connection to a store, which a test can cut or delay. For one thread at a time.
class StoreConnection final : public ObjectStore {
 public:
  explicit StoreConnection(const ObjectStore& store) : store_(store) {}

  bool is_cut = false;
  // Each is called once, around the next put_if(). One that throws loses the request or the reply.
  mutable std::function<void()> before_write;
  mutable std::function<void()> after_write;

  [[noreturn]] static void time_out() { fail(ErrorCode::kUnavailable, "the store timed out"); }

  std::string url_of(const std::string& key) const override { return store_.url_of(key); }
  std::optional<Object> get(const std::string& key) const override { return reach().get(key); }
  std::vector<std::string> list(const std::string& folder) const override {
    return reach().list(folder);
  }
  void put(const std::string& key, std::string_view contents) const override {
    reach().put(key, contents);
  }
  bool put_if(const std::string& key, std::string_view contents,
              const std::string& etag) const override {
    call_once(before_write);
    const bool has_written = reach().put_if(key, contents, etag);
    call_once(after_write);
    return has_written;
  }
  void remove(const std::string& key) const override { reach().remove(key); }

 private:
  static void call_once(std::function<void()>& hook) {
    if (const std::function<void()> once = std::exchange(hook, nullptr)) {
      once();
    }
  }

  const ObjectStore& reach() const {
    if (is_cut) {
      time_out();
    }
    return store_;
  }

  const ObjectStore& store_;
};

}  // namespace hutch::cluster
