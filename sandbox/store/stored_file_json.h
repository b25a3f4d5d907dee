#pragma once

#include <nlohmann/json.hpp>

#include "sandbox/store/manifest.h"

namespace hutch {

inline void to_json(nlohmann::json& json, const StoredFile& file) {
  json = {{"name", file.name},
          {"hash", file.hash},
          {"size", file.size},
          {"changed_ns", file.changed_ns},
          {"shared", file.shared}};
  if (file.inherited) {
    json["inherited"] = true;
  }
}

inline void from_json(const nlohmann::json& json, StoredFile& file) {
  file = {json.at("name"),       json.at("hash"),   json.at("size"),
          json.at("changed_ns"), json.at("shared"), json.value("inherited", false)};
}

}  // namespace hutch
