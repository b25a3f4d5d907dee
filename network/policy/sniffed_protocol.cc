#include "network/policy/sniffed_protocol.h"

#include <algorithm>

#include "base/text.h"
#include "network/policy/rule.h"
#include "network/wire.h"

namespace hutch::network {
namespace {

// RFC 8446, sections 4 and 5.1, and RFC 6066, section 3.
constexpr char kFirstRecordType = 20;
constexpr char kHandshakeRecord = 22;
constexpr char kLastRecordType = 23;
constexpr char kMajorVersion = 3;
constexpr size_t kRecordHeaderSize = 5;
constexpr size_t kHandshakeHeaderSize = 4;
constexpr uint64_t kClientHello = 1;
constexpr uint64_t kServerNameExtension = 0;
// RFC 7301.
constexpr uint64_t kProtocolsExtension = 16;

constexpr uint16_t kHttpsPort = 443;
// RFC 9000, section 14.1.
constexpr size_t kMinQuicInitialSize = 1200;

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
  require(bytes.size() < SniffedProtocol::kMaxSize);
  return std::nullopt;
}

SniffedProtocol read_hello(std::string_view hello_bytes) {
  WireReader hello(hello_bytes);
  hello.take(2 + 32);  // Version and random.
  hello.counted(1);    // Session.
  hello.counted(2);    // Cipher suites.
  hello.counted(1);    // Compression methods.
  WireReader extensions(hello.empty() ? std::string_view() : hello.counted(2));

  SniffedProtocol sniffed{SniffedProtocol::Kind::kTls};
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
    } else if (type == kProtocolsExtension) {
      for (WireReader protocols(extension.counted(2)); !protocols.empty();) {
        sniffed.offers_http2 = protocols.counted(1) == "h2" || sniffed.offers_http2;
      }
    }
  }
  if (found && !Address::parse(*found)) {
    sniffed.name = parse_host_name(*found).value_or("");
    require(!sniffed.name.empty());
  }
  return sniffed;
}

SniffedProtocol read_tls(std::string_view bytes) {
  try {
    const std::optional<std::string> hello = assemble_hello(bytes);
    if (!hello) {
      return {SniffedProtocol::Kind::kIncomplete};
    }
    return read_hello(*hello);
  } catch (const Error&) {
    return {SniffedProtocol::Kind::kMalformedTls};
  }
}

// Some servers skip other records before a ClientHello, or take one in the form of SSL 2, which
// has no room for a name (RFC 5246, appendix E.2).
bool is_unusual_tls(std::string_view bytes) {
  return bytes.size() >= kRecordHeaderSize &&
         ((bytes[0] >= kFirstRecordType && bytes[0] <= kLastRecordType &&
           bytes[1] == kMajorVersion) ||
          ((bytes[0] & 0x80) != 0 && bytes[2] == kClientHello && bytes[3] == kMajorVersion));
}

std::string name_in(std::string_view authority) {
  return parse_host_name(authority.substr(0, authority.find_first_of(":/"))).value_or("");
}

// Returns kIncomplete only once it has seen an HTTP request line. Other text protocols send a few
// words and then expect an answer, so waiting for more would hang them.
SniffedProtocol read_http(std::string_view bytes) {
  constexpr std::string_view kHost = "host:";
  constexpr auto kNotFound = std::string_view::npos;
  const size_t end = std::min(bytes.find("\n\r\n"), bytes.find("\n\n"));
  const std::vector<std::string_view> lines = split(bytes.substr(0, end), '\n');
  if (lines.empty() || lines.front().find(" HTTP/1.") == kNotFound) {
    return {SniffedProtocol::Kind::kOther};
  }
  if (end == kNotFound && bytes.size() < SniffedProtocol::kMaxSize) {
    return {SniffedProtocol::Kind::kIncomplete};
  }
  std::vector<std::string> names;
  for (const std::string_view line : lines) {
    if (to_lower(line.substr(0, kHost.size())) == kHost) {
      names.push_back(name_in(trim(line.substr(kHost.size()))));
    }
  }
  // A server goes by an absolute target, and not by Host (RFC 9112, section 3.2.2).
  const std::string_view target = trim(lines.front().substr(lines.front().find(' ')));
  if (const size_t scheme = target.find("://"); scheme != kNotFound && !target.starts_with('/')) {
    names.push_back(name_in(target.substr(scheme + 3, target.find(' ') - scheme - 3)));
  }
  const bool agree = !names.empty() && std::ranges::count(names, names[0]) == std::ssize(names);
  return {SniffedProtocol::Kind::kHttp, agree ? names[0] : ""};
}

}  // namespace

bool SniffedProtocol::is_nameless_web(uint16_t port) const {
  const bool is_web = kind != Kind::kOther && kind != Kind::kHttp2;
  return name.empty() && kind != Kind::kSsh && (is_web || port == kHttpsPort);
}

SniffedProtocol sniff_protocol(std::string_view bytes) {
  if (bytes.starts_with(kHandshakeRecord) && (bytes.size() == 1 || bytes[1] == kMajorVersion)) {
    return read_tls(bytes);
  }
  if (is_unusual_tls(bytes)) {
    return {SniffedProtocol::Kind::kTls};
  }
  if (bytes.starts_with("SSH-2.0-")) {
    return {SniffedProtocol::Kind::kSsh};
  }
  if (bytes.starts_with("PRI * HTTP/2.0\r\n")) {
    return {SniffedProtocol::Kind::kHttp2};
  }
  return read_http(bytes);
}

// A QUIC long header has its first bit set, but so do other protocols' packets. So the version must
// also be one that servers speak: 1, 2 (RFC 9369), a draft, Google's "Q0" and "T0", or Meta's.
bool may_be_quic(std::string_view datagram, uint16_t port) {
  if (port == kHttpsPort) {
    return true;
  }
  if (datagram.size() < kMinQuicInitialSize || (datagram[0] & 0x80) == 0) {
    return false;
  }
  const uint64_t version = WireReader(datagram.substr(1)).number(4);
  return version == 1 || version == 0x6b3343cf || version >> 8 == 0xff0000 ||
         version >> 12 == 0x51303 || version >> 12 == 0x54303 || version >> 8 == 0xfaceb0;
}

}  // namespace hutch::network
