#pragma once

#include "base/timestamp.h"
#include "http/json.h"
#include "service/fleet/caller.h"

namespace hutch::api {

inline http::Json key_json(const KeyInfo& key) {
  const std::optional<Time>& expires = key.limits.expires;
  return http::Json::Object{
      {"id", key.id},
      {"owner", key.tenant.name},
      {"createdAt", format_time(key.created)},
      {"expiresAt", expires ? http::Json(format_time(*expires)) : http::Json()},
      {"readOnly", key.limits.is_read_only},
      {"sandbox", key.limits.sandbox},
      {"madeBy", key.made_by}};
}

}  // namespace hutch::api
