#include "api/call.h"
#include "api/routes.h"
#include "base/timestamp.h"
#include "service/fleet/volumes.h"

namespace hutch::api {

namespace {

constexpr uint64_t kDefaultSize = 10 * kGiB;

Json volume_json(const VolumeInfo& info) {
  Json::Array mounts;
  for (const VolumeHolder& holder : info.holders) {
    if (!holder.sandbox_id.empty()) {
      mounts.emplace_back(Json::Object{
          {"sandboxId", holder.sandbox_id}, {"path", holder.path}, {"readOnly", holder.read_only}});
    }
  }
  const CatalogEntry& entry = info.entry;
  return Json::Object{
      {"id", entry.id},
      {"name", entry.name},
      {"owner", entry.tenant.name},
      {"size", entry.size},
      {"storedBytes", info.stored_bytes},
      {"mounts", std::move(mounts)},
      {"createdAt", format_time(entry.created)},
  };
}

void create_volume(Call& call) {
  const Input input = call.body({"name", "size"});
  const std::string name = input.required_text("name");
  const uint64_t size = input.size("size").value_or(kDefaultSize);
  call.reply(volume_json(call.fleet_to_add_to().volumes().create(call.tenant(), name, size)), 201);
}

void list_volumes(Call& call) {
  Json::Array volumes;
  for (const VolumeInfo& info : call.fleet().volumes().list(call.tenant())) {
    volumes.push_back(volume_json(info));
  }
  call.reply(Json::Object{{"volumes", std::move(volumes)}});
}

void get_volume(Call& call) {
  call.reply(volume_json(call.fleet().volumes().find(call.tenant(), call.parameter("volume"))));
}

void grow_volume(Call& call) {
  const Input input = call.body({"size"});
  const std::optional<uint64_t> size = input.size("size");
  if (!size) {
    input.refuse("size", "is required");
  }
  call.reply(
      volume_json(call.fleet().volumes().grow(call.tenant(), call.parameter("volume"), *size)));
}

void delete_volume(Call& call) {
  call.fleet().volumes().remove(call.tenant(), call.parameter("volume"));
  call.reply_empty();
}

}  // namespace

Routes volume_routes() {
  return {
      {"POST", "/v1/volumes", create_volume},
      {"GET", "/v1/volumes", list_volumes},
      {"GET", "/v1/volumes/{volume}", get_volume},
      {"PATCH", "/v1/volumes/{volume}", grow_volume},
      {"DELETE", "/v1/volumes/{volume}", delete_volume},
  };
}

}  // namespace hutch::api
