#include "network/secrets/substitution.h"

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"
#include "http/json.h"

namespace hutch::network {
namespace {

constexpr size_t kMaxInsertedSize = 64 * kKiB;
constexpr std::string_view kBasic = "Basic ";

std::string decode_or_empty(std::string_view base64) try {
  return http::from_base64(base64);
} catch (const Error&) {
  return {};
}

class Substitution {
 public:
  explicit Substitution(const std::vector<Secret>& secrets) : secrets_(secrets) {
    for (const Secret& secret : secrets) {
      masker_.add(secret.value);
    }
  }

  void apply(http::Header& header) {
    if (!apply_to_basic(header)) {
      replace_in(header.value);
    }
  }

  Masker take_masker() { return std::move(masker_); }

 private:
  bool apply_to_basic(http::Header& header) {
    const std::string_view value = header.value;
    if (!http::equal_ignoring_case(header.name, "Authorization") ||
        !http::equal_ignoring_case(value.substr(0, kBasic.size()), kBasic)) {
      return false;
    }
    std::string credentials = decode_or_empty(trim(value.substr(kBasic.size())));
    if (!replace_in(credentials)) {
      return false;
    }
    const std::string encoded = http::to_base64(credentials);
    header.value = std::string(kBasic) + encoded;
    // Mask the encoded credentials whole. Masker::add() covers neither the base64 of a short value,
    // nor the base64 characters that mix the value's bits with those of the bytes beside it.
    masker_.add_exactly(encoded.substr(0, encoded.find('=')));
    return true;
  }

  bool replace_in(std::string& text) {
    const size_t size_before = inserted_size_;
    for (const auto& [info, value] : secrets_) {
      const std::string placeholder = placeholder_of(info.key);
      for (size_t at = text.find(placeholder); at != std::string::npos;
           at = text.find(placeholder, at + value.size())) {
        inserted_size_ += value.size();
        if (inserted_size_ > kMaxInsertedSize) {
          fail(ErrorCode::kLimitExceeded, "the secrets in one request are over the limit of {}",
               format_size(kMaxInsertedSize));
        }
        text.replace(at, placeholder.size(), value);
      }
    }
    return inserted_size_ > size_before;
  }

  const std::vector<Secret>& secrets_;
  size_t inserted_size_ = 0;
  Masker masker_;
};

}  // namespace

Masker substitute_secrets(http::Headers& headers, const std::vector<Secret>& secrets) {
  Substitution substitution(secrets);
  for (http::Header& header : headers) {
    substitution.apply(header);
  }
  return substitution.take_masker();
}

}  // namespace hutch::network
