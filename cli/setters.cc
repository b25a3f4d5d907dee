#include <charconv>
#include <cmath>

#include "base/format.h"
#include "base/size.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "http/tcp_address.h"

// The setters of command_line.h, which parse the value of an option.

namespace hutch::cli {

double parse_number(const std::string& value) {
  const char* const end = value.data() + value.size();
  double number = 0;
  const auto parsed = std::from_chars(value.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(number)) {
    throw UsageError(fmt::format("{} is not a number", quote(value)));
  }
  return number;
}

CommandLine::Setter integer_setter(uint32_t& number, uint32_t least, uint32_t most) {
  return [&number, least, most](const std::string& value) {
    const std::optional<uint32_t> given = parse_integer<uint32_t>(value);
    if (!given || *given < least || *given > most) {
      throw UsageError(fmt::format("{} is not a number from {} to {}", quote(value), least, most));
    }
    number = *given;
  };
}

CommandLine::Setter size_setter(uint64_t& size) {
  return [&size](const std::string& value) { size = parse_size(value); };
}

CommandLine::Setter address_setter(std::optional<std::string>& address) {
  return [&address](const std::string& value) {
    http::TcpAddress::parse(value);
    address = value;
  };
}

CommandLine::Setter text_field(Json& body, std::string field) {
  return [&body, field = std::move(field)](const std::string& value) { body.set(field, value); };
}

CommandLine::Setter number_field(Json& body, std::string field) {
  return [&body, field = std::move(field)](const std::string& value) {
    body.set(field, parse_number(value));
  };
}

CommandLine::Setter pair_field(Json& body, std::string field) {
  return [&body, field = std::move(field)](const std::string& pair) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) {
      throw UsageError(fmt::format("{} is not KEY=VALUE", quote(pair)));
    }
    Json pairs = body[field].is_null() ? Json(Json::Object()) : body[field];
    pairs.set(pair.substr(0, equals), pair.substr(equals + 1));
    body.set(field, std::move(pairs));
  };
}

}  // namespace hutch::cli
