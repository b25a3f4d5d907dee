#include "guest-agent/users.h"

#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::agent {
namespace {

// Columns, from passwd(5) and group(5).
constexpr size_t kName = 0;
constexpr size_t kId = 2;
constexpr size_t kPrimaryGroup = 3;
constexpr size_t kMembers = 3;
constexpr size_t kHome = 5;
constexpr size_t kShell = 6;

std::vector<std::string> parse_record(std::string_view line) {
  std::vector<std::string> columns(kShell + 1);
  for (std::string& column : columns) {
    const size_t end = std::min(line.find(':'), line.size());
    column = line.substr(0, end);
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return columns;
}

// Rejects (uid_t) -1, which chown(2) and setresuid(2) take to mean "do not change".
std::optional<uint32_t> parse_id(std::string_view text) {
  const std::optional<uint32_t> id = parse_integer<uint32_t>(text);
  return id == UINT32_MAX ? std::nullopt : id;
}

}  // namespace

void Users::Table::refresh() {
  struct stat status{};
  const bool is_there = ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  const std::array<int64_t, 4> now{static_cast<int64_t>(status.st_ino), status.st_size,
                                   status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  if (now == stamp) {
    return;
  }
  records.clear();
  const std::string text = is_there ? read_file(path) : "";
  for (const std::string_view line : split(text, '\n')) {
    Record record = parse_record(line);
    if (parse_id(record[kId])) {
      records.push_back(std::move(record));
    }
  }
  stamp = now;
}

const Users::Record* Users::Table::find(std::string_view name_or_id) const {
  const auto found = std::ranges::find_if(records, [&](const Record& record) {
    return record[kName] == name_or_id || record[kId] == name_or_id;
  });
  return found == records.end() ? nullptr : &*found;
}

User Users::find(std::string_view who) {
  passwd_.refresh();
  group_.refresh();
  if (who.empty()) {
    who = default_.empty() && image_user_ ? *image_user_ : default_;
  }
  const size_t colon = who.find(':');
  const std::string_view name = who.substr(0, colon);
  const std::string_view usual = image_user_ ? "root" : kOrdinaryUser;
  User user = find_account(name.empty() ? usual : name);
  const bool has_group = colon != std::string_view::npos;
  if (has_group) {
    user.gid = find_group(who.substr(colon + 1));
  }
  user.groups.push_back(user.gid);
  if (!has_group || !image_user_) {
    add_groups(user);
  }
  return user;
}

User Users::find_account(std::string_view name) const {
  if (const Record* account = passwd_.find(name)) {
    const Record& record = *account;
    const uid_t uid = parse_id(record[kId]).value_or(kOrdinaryId);
    return {.name = record[kName],
            .uid = uid,
            .gid = parse_id(record[kPrimaryGroup]).value_or(uid),
            .home = record[kHome],
            .shell = record[kShell]};
  }
  // "root" and the ordinary user work even if a command has damaged /etc/passwd, so that another
  // command can repair it.
  std::optional<uint32_t> id = parse_id(name);
  if (name == "root") {
    id = 0;
  } else if (name == kOrdinaryUser && !image_user_) {
    id = kOrdinaryId;
  }
  if (!id) {
    fail(ErrorCode::kInvalidArgument, "the sandbox has no user {}", quote(name));
  }
  return {.name = std::string(name), .uid = *id, .gid = image_user_ ? 0 : *id};
}

gid_t Users::find_group(std::string_view name) const {
  const Record* group = group_.find(name);
  const std::optional<uint32_t> id = parse_id(group != nullptr ? (*group)[kId] : name);
  if (!id) {
    fail(ErrorCode::kInvalidArgument, "the sandbox has no group {}", quote(name));
  }
  return *id;
}

void Users::add_groups(User& user) const {
  for (const Record& group : group_.records) {
    const std::vector<std::string_view> members = split(group[kMembers], ',');
    if (std::ranges::find(members, user.name) != members.end()) {
      user.groups.push_back(parse_id(group[kId]).value_or(user.gid));
    }
  }
}

bool Users::has_user(std::string_view name) {
  passwd_.refresh();
  return passwd_.find(name) != nullptr;
}

bool Users::has_group(std::string_view name) {
  group_.refresh();
  return group_.find(name) != nullptr;
}

// The C library's setgroups() would change every thread. A file system user other than root also
// loses root's capabilities over files: see capabilities(7).
ActingAs::ActingAs(const User& user, bool has_roots_rights) {
  if (::geteuid() == 0) {
    check(::syscall(SYS_setgroups, user.groups.size(), user.groups.data()), "take {}'s groups",
          user.name);
  }
  ::setfsgid(user.gid);
  ::setfsuid(user.uid);
  if (has_roots_rights) {
    // setfsuid() has dropped the capabilities that concern files: see capabilities(7).
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    ::syscall(SYS_capget, &header, sets.data());
    sets[0].effective = sets[0].permitted;
    ::syscall(SYS_capset, &header, sets.data());
  }
}

ActingAs::~ActingAs() {
  ::setfsuid(::geteuid());
  ::setfsgid(::getegid());
}

}  // namespace hutch::agent
