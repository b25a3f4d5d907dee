#include "api/e2b/call.h"
#include "api/e2b/front_end.h"
#include "api/e2b/routes.h"
#include "api/e2b/templates.h"
#include "api/e2b/tokens.h"
#include "api/e2b/uploads.h"
#include "base/fail.h"
#include "base/text.h"
#include "sandbox/labels.h"
#include "sandbox/shape.h"

// The SDK registers a build, uploads the files of its COPY steps, starts it, and polls its status.

namespace hutch::api::e2b {
namespace {

constexpr std::chrono::hours kUploadUrlLife(2);

int64_t seconds_since_1970() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::seconds(1);
}

void register_build(Call& call) {
  const Input input = call.any_body();
  const auto [name, tag] =
      TemplateName::parse(input.required_text(input.has("name") ? "name" : "alias"));
  refuse_builtin_name(name);
  const auto build = std::make_shared<Build>(new_build_id(), call.tenant(), name, read_tags(input),
                                             read_size(input));
  if (tag || build->tags.empty()) {
    build->tags.push_back(tag.value_or(kDefaultTag));
  }
  if (const int64_t free = input.integer("minFreeDiskMb", 0, kMaxDisk / kMiB).value_or(0);
      free > 0) {
    build->shape.disk = Shape().disk + free * kMiB;
  }
  checked_shape(build->shape.over(Shape()));
  call.front_end().builds().add(build);
  call.reply(Json::Object{{"templateID", name},
                          {"buildID", build->id},
                          {"public", false},
                          {"names", Json::Array{name}},
                          {"aliases", Json::Array{name}},
                          {"tags", build->tags}},
             202);
}

void ask_for_upload(Call& call) {
  const std::string name = Uploads::name_of(call.parameter("hash"));
  const int64_t expires = seconds_since_1970() + kUploadUrlLife / std::chrono::seconds(1);
  const std::string token = make_token(call.fleet().keys(), call.key_id(), Purpose::kUpload,
                                       fmt::format("{}-{}", name, expires));
  // The client may know the listener by another name than the service does.
  const std::string url =
      fmt::format("{}://{}/template-files/{}", call.front_end().options().site.scheme(),
                  call.header("Host"), token);
  call.reply(
      Json::Object{{"present", Uploads(call.fleet(), call.tenant()).has(name)}, {"url", url}}, 201);
}

void receive_upload(Call& call) {
  const std::vector<std::string_view> subject = split(call.parameter("upload"), '-');
  if (parse_integer<int64_t>(subject.at(1)) < seconds_since_1970()) {
    fail(ErrorCode::kUnauthorized, "the address of this upload has expired");
  }
  Uploads(call.fleet(), call.tenant())
      .add(std::string(subject[0]), std::bind_front(&Call::read_body, &call));
  call.reply_empty(200);
}

[[noreturn]] void fail_no_build(const Call& call) {
  fail(ErrorCode::kNotFound,
       "there is no build {}: a restart of the service cancels those under way",
       quote_name(call.parameter("build")));
}

void start_build(Call& call) {
  Builds& builds = call.front_end().builds();
  const std::shared_ptr<Build> build = builds.find(call.tenant(), call.parameter("build"));
  if (!build) {
    fail_no_build(call);
  }
  builds.start(build, read_recipe(call.any_body()),
               call.service().limits().admit(call.tenant(), "builds"));
  call.reply_empty(202);
}

void get_build_status(Call& call) {
  const std::string& id = call.parameter("build");
  const std::string name = TemplateName::parse(call.parameter("template")).name;
  std::shared_ptr<Build> build = call.front_end().builds().find(call.tenant(), id);
  if (!build) {
    if (std::ranges::count(Templates(call.fleet(), call.tenant()).versions(name), id,
                           &SnapshotVersion::id) == 0) {
      fail_no_build(call);
    }
    build = std::make_shared<Build>();
    build->log.succeed();
  }
  Json status = build->log.json(call.any_query().integer("logsOffset", 0, INT32_MAX).value_or(0));
  status.set("templateID", name);
  status.set("buildID", id);
  call.reply(status);
}

}  // namespace

Routes build_routes() {
  return {
      {"POST", "/v3/templates", register_build},
      {"GET", "/templates/{template}/files/{hash}", ask_for_upload},
      {"POST", "/v2/templates/{template}/builds/{build}", start_build},
      {"GET", "/templates/{template}/builds/{build}/status", get_build_status},
  };
}

Routes upload_routes() {
  return {{"PUT", "/template-files/{token}", receive_upload}};
}

}  // namespace hutch::api::e2b
