#include "network/policy/opening.h"

#include "base/text.h"
#include "network/policy/rule.h"
#include "network/wire.h"

namespace hutch::network {
namespace {

// RFC 8446, sections 4 and 5.1, and RFC 6066, section 3.
constexpr char kHandshakeRecord = 22;
constexpr char kMajorVersion = 3;
constexpr size_t kRecordHeaderSize = 5;
constexpr size_t kHandshakeHeaderSize = 4;
constexpr uint64_t kClientHello = 1;
constexpr uint64_t kServerNameExtension = 0;

void require(bool condition) {
  if (!condition) {
    fail(ErrorCode::kMalformedData, "this is no ClientHello");
  }
}

// The first handshake message, which may span many records. Nothing until all of it is there.
std::optional<std::string> assemble_hello(std::string_view bytes) {
  WireReader records(bytes);
  std::string message;
  while (records.rest().size() >= kRecordHeaderSize) {
    require(records.take(3).front() == kHandshakeRecord);
    const size_t size = records.number(2);
    message += records.take(std::min(size, records.rest().size()));
    if (message.size() >= kHandshakeHeaderSize) {
      WireReader handshake(message);
      require(handshake.number(1) == kClientHello);
      if (const size_t length = handshake.number(3); length <= handshake.rest().size()) {
        return std::string(handshake.take(length));
      }
    }
  }
  require(bytes.size() < Opening::kMaxSize);
  return std::nullopt;
}

std::string find_server_name(std::string_view hello_bytes) {
  WireReader hello(hello_bytes);
  hello.take(2 + 32);  // Version and random.
  hello.counted(1);    // Session.
  hello.counted(2);    // Cipher suites.
  hello.counted(1);    // Compression methods.
  WireReader extensions(hello.empty() ? std::string_view() : hello.counted(2));

  std::optional<std::string_view> found;
  while (!extensions.empty()) {
    const uint64_t type = extensions.number(2);
    WireReader extension(extensions.counted(2));
    if (type == kServerNameExtension) {
      // Given two names, the server might go by the other.
      require(!found);
      WireReader names(extension.counted(2));
      names.take(1);
      found = names.counted(2);
      require(names.empty());
    }
  }
  if (!found || Address::parse(*found)) {
    return {};
  }
  const std::optional<std::string> name = parse_host_name(*found);
  require(name.has_value());
  return name.value_or("");
}

Opening read_tls(std::string_view bytes) {
  try {
    const std::optional<std::string> hello = assemble_hello(bytes);
    if (!hello) {
      return {Opening::Kind::kIncomplete};
    }
    return {Opening::Kind::kTls, find_server_name(*hello)};
  } catch (const Error&) {
    return {Opening::Kind::kMalformedTls};
  }
}

// It never waits for more: other protocols begin with words too, and then expect an answer.
Opening read_http(std::string_view bytes) {
  constexpr std::string_view kHost = "host:";
  const std::vector<std::string_view> lines = split(bytes.substr(0, bytes.find("\r\n\r\n")), '\n');
  if (lines.empty() || lines.front().find(" HTTP/1.") == std::string_view::npos) {
    return {Opening::Kind::kOther};
  }
  for (std::string_view line : lines) {
    if (to_lower(line.substr(0, kHost.size())) == kHost) {
      line = trim(line.substr(kHost.size()));
      return {Opening::Kind::kHttp, parse_host_name(line.substr(0, line.find(':'))).value_or("")};
    }
  }
  return {Opening::Kind::kHttp};
}

}  // namespace

Opening read_opening(std::string_view bytes) {
  const bool is_tls =
      bytes.starts_with(kHandshakeRecord) && (bytes.size() == 1 || bytes[1] == kMajorVersion);
  return is_tls ? read_tls(bytes) : read_http(bytes);
}

}  // namespace hutch::network
