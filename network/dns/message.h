#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "network/address.h"

// The subset of DNS (RFC 1035) that the gateway reads and writes itself.

namespace hutch::network {

inline constexpr uint16_t kDnsPort = 53;

enum class RecordType : uint16_t { kA = 1, kAaaa = 28, kServiceBinding = 64, kHttps = 65 };
enum class ReplyCode : uint8_t { kNoError = 0, kServerFailure = 2, kNoSuchName = 3 };

struct Question {
  uint16_t id = 0;
  // In lower case. Empty if it is no host name.
  std::string name;
  RecordType type = RecordType::kA;
  // The question section as it was sent, for the reply.
  std::string section;
};

// Nothing unless it is a standard query with one question. The rest of the message is ignored.
std::optional<Question> parse_question(std::string_view message);

struct AddressRecord {
  Address address;
  uint32_t ttl = 0;
};

struct AddressReply {
  ReplyCode code = ReplyCode::kNoError;
  std::vector<AddressRecord> records;
};

// Takes the first 16 addresses of that type. A malformed message is a kServerFailure.
AddressReply parse_address_reply(std::string_view message, RecordType type);

std::string make_reply(const Question& question, const AddressReply& reply);

// Turns an upstream server's reply into the reply to the guest's query, by giving it that query's
// id and question section.
std::string adopt_reply(const Question& question, std::string reply);

// Replaces a reply that is too long for UDP with an empty one that has the TC bit, which tells the
// client to retry over TCP.
std::string fit_for_udp(const Question& question, std::string reply);

}  // namespace hutch::network
