#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandbox/fleet/record.h"
#include "sandbox/fleet/requests.h"

namespace hutch {

class Member;

// The fleet's members by id, by name and by age. It is in memory, so that no call to a sandbox
// waits for the database.
class Roster {
 public:
  void add(const SandboxRecord& record, const std::shared_ptr<Member>& member);
  void remove(const SandboxRecord& record);

  // Null if the owner sees no such sandbox. An id goes before a name.
  std::shared_ptr<Member> find(const Owner& owner, std::string_view name_or_id) const;
  SandboxPage list(const Owner& owner, const ListQuery& query) const;

  // Oldest first.
  std::vector<std::shared_ptr<Member>> all() const;

 private:
  std::shared_ptr<Member> next_after(int64_t& serial) const;

  mutable std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<Member>> by_serial_;
  std::map<std::string, std::shared_ptr<Member>, std::less<>> by_id_;
  std::map<std::pair<Owner, std::string>, std::shared_ptr<Member>> by_name_;
};

}  // namespace hutch
