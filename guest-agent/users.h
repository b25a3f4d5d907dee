#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace hutch::agent {

inline constexpr std::string_view kOrdinaryUser = "user";
inline constexpr uid_t kOrdinaryId = 1000;

struct User {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string home = "/";
  std::string shell = "/bin/sh";
};

// The accounts in passwd and group, as they are now. A static program has no NSS.
class Users {
 public:
  // An OCI image has an `image_user`, which may be empty, and Docker's rules for groups.
  explicit Users(const Path& etc, std::optional<std::string> image_user = {})
      : passwd_{etc / "passwd"}, group_{etc / "group"}, image_user_(std::move(image_user)) {}

  // Empty leaves the choice to the image.
  void set_default(std::string who) { default_ = std::move(who); }

  // Takes "NAME" or "NAME:GROUP", where each may be a number, or "" for the default user.
  // A number needs no account. Throws kInvalidArgument for an unknown name.
  User find(std::string_view who);

  bool has_user(std::string_view name);
  bool has_group(std::string_view name);

 private:
  using Record = std::vector<std::string>;

  // A file of lines like "NAME:x:ID:...", read again when it has changed.
  struct Table {
    Path path;
    std::array<int64_t, 4> stamp{};
    std::vector<Record> records;

    void refresh();
    const Record* find(std::string_view name_or_id) const;
  };

  User find_account(std::string_view name) const;
  gid_t find_group(std::string_view name) const;
  void add_groups(User& user) const;

  Table passwd_;
  Table group_;
  std::optional<std::string> image_user_;
  std::string default_;
};

// Gives the calling thread, and no other, a user's rights to files.
class ActingAs {
 public:
  // With `has_roots_rights`, all that changes is who owns the files that the thread makes.
  explicit ActingAs(const User& user, bool has_roots_rights = false);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();
};

}  // namespace hutch::agent
