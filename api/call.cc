#include "api/call.h"

#include <algorithm>

#include "api/access.h"
#include "base/fail.h"
#include "base/text.h"
#include "service/fleet/events.h"

namespace hutch::api {

Call::Call(Service& service, http::Exchange& exchange, KeyInfo key,
           std::map<std::string_view, std::string> parameters, http::Query query,
           bool may_be_proxied)
    : service_(service),
      exchange_(exchange),
      caller_(std::move(key)),
      watched_(service.key_watch().watch(caller_.key().id, exchange)),
      parameters_(std::move(parameters)),
      query_(std::move(query)),
      may_be_proxied_(may_be_proxied) {}

Fleet& Call::fleet_to_add_to() const {
  if (service_.options().single_sandbox) {
    fail(ErrorCode::kUnsupported,
         "`hutch vm` serves exactly one sandbox; use that one, or `hutch serve` for more");
  }
  return fleet();
}

std::optional<Tenant> Call::owner_in(const Input& input) const {
  const std::optional<std::string> owner = input.text("owner");
  if (tenant().is_administrator()) {
    return owner ? std::optional(Tenant{*owner}) : std::nullopt;
  }
  if (owner.value_or(tenant().name) != tenant().name) {
    fail(ErrorCode::kPermissionDenied, "only the administrator sees what another tenant has");
  }
  return tenant();
}

void Call::record_event(EventType type, EventDetails details) const {
  fleet().events().record(type, {.tenant = tenant(), .details = std::move(details)});
}

void Call::require_tenant(std::string_view action) const {
  if (key().limits.sandbox) {
    refuse_key(fleet(), key(), fmt::format("an API key for one sandbox cannot {}", action));
  }
}

void Call::require_tenant_if_lease_is_strict() {
  if (key().limits.sandbox && managed().record().policy.has_strict_lease) {
    require_tenant("renew a strict lease, or pause or wake a sandbox that has one");
  }
}

ManagedSandbox& Call::managed() {
  if (!managed_) {
    managed_ = fleet().find(tenant(), parameter("id"));
    // The name may have passed to another sandbox since the gate looked.
    if (key().limits.sandbox.value_or(managed_->id()) != managed_->id()) {
      managed_.reset();
      fail(ErrorCode::kSandboxNotFound, "the sandbox of this API key has stopped");
    }
  }
  return *managed_;
}

Sandbox& Call::sandbox() {
  if (!use_) {
    use_.emplace(managed());
  }
  return managed_->sandbox();
}

std::string Call::json_text() {
  CallLimits& limits = service_.limits();
  http::BodyReader& body = exchange_.body();
  body_memory_ = limits.claim_json(
      tenant(), std::min<uint64_t>(body.length().value_or(kMaxJsonSize), kMaxJsonSize));
  std::string text = body.read_all(kMaxJsonSize);
  body_memory_ = limits.count_json(tenant(), text.size());
  return text;
}

Json Call::json() {
  const std::string text = json_text();
  return trim(text).empty() ? Json(Json::Object()) : Json::parse(text, kJsonLimits);
}

bool Call::stream_body(const std::function<bool(std::string_view piece)>& consume) {
  constexpr size_t kPieceSize = http::Stream::kBufferSize;
  const auto piece = std::make_unique_for_overwrite<char[]>(kPieceSize);
  while (const size_t count = exchange_.body().read({piece.get(), kPieceSize})) {
    if (!consume({piece.get(), count})) {
      return false;
    }
  }
  return true;
}

void Call::read_body(const std::function<void(std::string_view piece)>& consume) {
  stream_body([&](std::string_view piece) {
    consume(piece);
    return true;
  });
}

std::vector<std::shared_ptr<ManagedSandbox>> Call::fork(const ForkRequest& request) {
  auto copies = fleet_to_add_to().fork(managed(), request, stop_token());
  if (stop_token().stop_requested()) {
    std::ranges::for_each(copies, &ManagedSandbox::stop);
  }
  return copies;
}

void Call::keep_alive(int status) {
  if (may_be_proxied_) {
    exchange_.keep_alive({status,
                          {{"Content-Type", "application/json"},
                           {"Hutch-Late-Answer", "true"},
                           {"X-Accel-Buffering", "no"}}},
                         "\n");
  }
}

void Call::reply(const Json& body, int status, http::Headers headers) {
  headers.add("Content-Type", "application/json");
  const std::string text = body.dump() + "\n";
  const FairShare::Claim memory = service_.limits().count_json(tenant(), text.size());
  exchange_.respond({status, std::move(headers)}, text);
}

void Call::reply_empty(int status) {
  exchange_.respond({status});
}

http::BodyWriter& Call::begin(std::string content_type, http::Headers headers) {
  headers.add("Content-Type", std::move(content_type));
  // A browser must not take a guest's bytes for a page, and nginx must not buffer the stream.
  headers.add("X-Content-Type-Options", "nosniff");
  headers.add("X-Accel-Buffering", "no");
  return exchange_.begin({200, std::move(headers)});
}

}  // namespace hutch::api
