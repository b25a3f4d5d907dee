#include "network/secrets/secret.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "network/policy/rule.h"

namespace hutch::network {
namespace {

constexpr size_t kMaxKeySize = 128;
// A shorter value would be masked wherever its bytes happened to occur.
constexpr size_t kMinValueSize = 4;
constexpr size_t kMaxValueSize = 8192;
constexpr size_t kMaxHosts = 32;

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_key_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

}  // namespace

bool Secret::is_for(std::string_view host, uint16_t port) const {
  return std::ranges::any_of(info.hosts, [&](const std::string& text) {
    const Rule rule(text);
    return rule.matches_name(host) && rule.matches_port(port);
  });
}

void check_secret_key(std::string_view key) {
  if (key.empty() || key.size() > kMaxKeySize || is_digit(key.front()) ||
      !std::ranges::all_of(key, is_key_letter)) {
    // The message leaves the key out, since the user may have typed KEY=VALUE.
    fail(ErrorCode::kInvalidArgument,
         "a secret's key names an environment variable, such as OPENAI_API_KEY: up to {} letters, "
         "digits and underscores, and no digit first",
         kMaxKeySize);
  }
}

void check_secret(const Secret& secret) {
  const auto& [key, hosts, updated] = secret.info;
  check_secret_key(key);
  if (secret.value.size() < kMinValueSize || secret.value.size() > kMaxValueSize) {
    fail(ErrorCode::kInvalidArgument, "the value of {} has {} bytes, and must have from {} to {}",
         key, secret.value.size(), kMinValueSize, kMaxValueSize);
  }
  if (std::ranges::any_of(secret.value, [](unsigned char byte) { return byte < ' '; })) {
    fail(
        ErrorCode::kInvalidArgument,
        "the value of {} goes into HTTP headers, so it must be one line with no control characters",
        key);
  }
  if (hosts.empty() || hosts.size() > kMaxHosts) {
    fail(ErrorCode::kInvalidArgument,
         "{} needs from 1 to {} hosts that it may be sent to, such as api.example.com", key,
         kMaxHosts);
  }
  for (const std::string& host : hosts) {
    if (!Rule(host).is_by_name()) {
      fail(ErrorCode::kInvalidArgument,
           "a secret's host is a name, such as api.example.com or *.example.com, and {} is not",
           quote(host));
    }
  }
}

std::string placeholder_of(std::string_view key) {
  return fmt::format("hutch-secret-{}-placeholder", key);
}

}  // namespace hutch::network
