#include "http/json.h"

#include <openssl/evp.h>

#include <array>
#include <memory>

#include "base/fail.h"

namespace hutch::http {

Json::Json() = default;
Json::Json(std::nullptr_t) {}
Json::Json(std::string text) : value_(std::move(text)) {}
Json::Json(std::string_view text) : value_(std::string(text)) {}
Json::Json(const char* text) : value_(std::string(text)) {}
Json::Json(Array items) : value_(std::move(items)) {}
Json::Json(Object members) : value_(std::move(members)) {}
Json::Json(const std::vector<std::string>& texts) : value_(Array(texts.begin(), texts.end())) {}
Json::Json(bool flag) : value_(flag) {}
Json::Json(double number) : value_(number) {}
Json::Json(int64_t number) : value_(number) {}

Json::Json(const std::map<std::string, std::string>& texts) : value_(Object()) {
  for (const auto& [name, text] : texts) {
    std::get<Object>(value_).push_back({name, text});
  }
}

Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

Json& Json::operator=(Json other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

std::string_view Json::kind() const {
  constexpr std::array kNames{"null",     "a boolean", "a number", "a number",
                              "a string", "a list",    "an object"};
  return kNames.at(value_.index());
}

template <typename T>
const T& Json::as(std::string_view expected) const {
  if (!is<T>()) {
    fail(ErrorCode::kMalformedData, "a JSON message has {} in place of {}", kind(), expected);
  }
  return std::get<T>(value_);
}

bool Json::flag() const {
  return as<bool>("a boolean");
}

int64_t Json::integer() const {
  return as<int64_t>("a whole number");
}

double Json::number() const {
  return is<int64_t>() ? static_cast<double>(integer()) : as<double>("a number");
}

const std::string& Json::text() const {
  return as<std::string>("a string");
}

const Json::Array& Json::items() const {
  return as<Array>("a list");
}

const Json::Object& Json::members() const {
  return as<Object>("an object");
}

const Json& Json::operator[](std::string_view name) const {
  static const Json kNull;
  if (is<Object>()) {
    for (const Member& member : members()) {
      if (member.name == name) {
        return member.value;
      }
    }
  }
  return kNull;
}

void Json::set(std::string_view name, Json value) {
  auto& object = std::get<Object>(value_);
  for (Member& member : object) {
    if (member.name == name) {
      member.value = std::move(value);
      return;
    }
  }
  object.push_back({std::string(name), std::move(value)});
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string from_base64(std::string_view text) {
  // Unlike EVP_DecodeBlock(), this knows about padding and line breaks.
  const std::unique_ptr<EVP_ENCODE_CTX, void (*)(EVP_ENCODE_CTX*)> decoder(EVP_ENCODE_CTX_new(),
                                                                           EVP_ENCODE_CTX_free);
  std::string bytes(text.size(), '\0');
  auto* const output = reinterpret_cast<unsigned char*>(bytes.data());
  int size = 0;
  int last_size = 0;
  EVP_DecodeInit(decoder.get());
  // OpenSSL takes a '-' for the start of a PEM trailer, and would silently drop the rest.
  if (text.find('-') != std::string_view::npos ||
      EVP_DecodeUpdate(decoder.get(), output, &size,
                       reinterpret_cast<const unsigned char*>(text.data()),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(decoder.get(), output + size, &last_size) < 0) {
    fail(ErrorCode::kInvalidArgument, "the text is not padded base64");
  }
  bytes.resize(size + last_size);
  return bytes;
}

}  // namespace hutch::http
