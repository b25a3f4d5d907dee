#include "api/e2b/signed_urls.h"

#include "api/e2b/sandboxes.h"
#include "base/fail.h"
#include "service/fleet/fleet.h"

namespace hutch::api::e2b {

FileSignature read_signature(const Input& query, bool writes) {
  return {.path = query.text("path").value_or(""),
          .writes = writes,
          .user = query.text("username").value_or(""),
          .expires = query.integer("signature_expiration", INT64_MIN, INT64_MAX),
          .signature = query.required_text("signature")};
}

Bearer find_signer(const Fleet& fleet, const FileSignature& signature,
                   const std::string& sandbox_id) {
  const Keys& keys = fleet.keys();
  std::optional<Bearer> signer;
  const auto has_signed = [&](const SandboxInfo& info) {
    const SandboxRecord& record = info.record;
    if (signer ||
        (sandbox_id.empty() ? !SandboxView(info).is_reachable() : record.id != sandbox_id)) {
      return signer.has_value();
    }
    for (const std::string& key_id : keys.ids_of(record.tenant)) {
      const std::string token = make_token(keys, key_id, Purpose::kAccess, record.id);
      if (signature.is_by(token)) {
        signer = read_token(keys, Purpose::kAccess, token);
      }
    }
    return signer.has_value();
  };
  fleet.list(Tenant::administrator(),
             {.labels = {kMarkerLabel}, .limit = 1, .is_newest_first = true, .filter = has_signed});
  if (!signer) {
    fail(ErrorCode::kUnauthorized,
         "the signature is not valid, or its sandbox has ended or paused");
  }
  const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::seconds(1);
  if (signature.expires.value_or(now) < now) {
    fail(ErrorCode::kUnauthorized, "signature is already expired");
  }
  return *signer;
}

}  // namespace hutch::api::e2b
