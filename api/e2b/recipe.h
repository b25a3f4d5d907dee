#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/input.h"
#include "service/oci/registry_access.h"

namespace hutch::api::e2b {

struct Step {
  enum class Type : uint8_t { kRun, kCopy, kEnv, kWorkdir, kUser };

  Type type = Type::kRun;
  // RUN: command [user]. COPY: source target [owner] [mode]. ENV: name value, any number of times.
  std::vector<std::string> arguments;
  std::string files_hash;
  // Neither this step nor a later one is taken from the cache.
  bool is_forced = false;

  // Empty if it was not given.
  std::string argument(size_t index) const {
    return index < arguments.size() ? arguments[index] : "";
  }
  std::string text() const;
};

// What the SDK asks to have built. It has parsed any Dockerfile itself.
struct Recipe {
  // One of these two is set.
  std::string from_image;
  std::string from_template;
  std::optional<oci::RegistryAccess> login;
  bool is_forced = false;
  std::vector<Step> steps;
  std::string start_command;
  std::string ready_command;
};

Recipe read_recipe(const Input& input);

// Where a COPY's source is in its archive: the part of its pattern before the first wildcard.
std::string folder_before_wildcard(std::string_view pattern);

}  // namespace hutch::api::e2b
