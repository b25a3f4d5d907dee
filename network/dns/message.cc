#include "network/dns/message.h"

#include "network/policy/rule.h"
#include "network/wire.h"

namespace hutch::network {
namespace {

constexpr size_t kHeaderSize = 12;
constexpr size_t kMaxUdpSize = 512;
constexpr size_t kMaxSectionSize = 255 + 4;
constexpr size_t kMaxAddresses = 16;
constexpr uint16_t kInternetClass = 1;

constexpr uint16_t kIsReply = 0x8000;
constexpr uint16_t kOpcodeMask = 0x7800;
constexpr uint16_t kTruncated = 0x0200;
constexpr uint16_t kRecursive = 0x0180;
constexpr uint16_t kCodeMask = 0x000f;

// A length with these bits is a pointer to a name earlier in the message.
constexpr uint8_t kPointerBits = 0xc0;
constexpr uint16_t kPointerToQuestion = kPointerBits << 8 | kHeaderSize;

std::string read_question_name(WireReader& reader) {
  std::string name;
  bool is_plain = true;
  for (std::string_view label = reader.counted(1); !label.empty(); label = reader.counted(1)) {
    is_plain = is_plain && label.find('.') == std::string_view::npos;
    name.append(label).push_back('.');
  }
  return is_plain ? parse_host_name(name).value_or("") : "";
}

void skip_name(WireReader& reader) {
  while (const size_t length = reader.number(1)) {
    if ((length & kPointerBits) != 0) {
      reader.take(1);
      return;
    }
    reader.take(length);
  }
}

std::string begin_reply(const Question& question, uint16_t flags, size_t answer_count) {
  std::string reply;
  append_number(reply, question.id, 2);
  append_number(reply, kIsReply | kRecursive | flags, 2);
  append_number(reply, 1, 2);
  append_number(reply, answer_count, 2);
  append_number(reply, 0, 4);
  return reply + question.section;
}

}  // namespace

std::optional<Question> parse_question(std::string_view message) try {
  WireReader reader(message);
  Question question{.id = static_cast<uint16_t>(reader.number(2))};
  if ((reader.number(2) & (kIsReply | kOpcodeMask)) != 0 || reader.number(2) != 1) {
    return std::nullopt;
  }
  reader.take(6);
  const std::string_view section = reader.rest().substr(0, kMaxSectionSize);
  WireReader fields(section);
  question.name = read_question_name(fields);
  question.type = static_cast<RecordType>(fields.number(2));
  if (fields.number(2) != kInternetClass) {
    question.name.clear();
  }
  question.section = section.substr(0, section.size() - fields.rest().size());
  return question;
} catch (const Error&) {
  return std::nullopt;
}

AddressReply parse_address_reply(std::string_view message, RecordType type) try {
  WireReader reader(message);
  reader.take(2);
  AddressReply reply{.code = static_cast<ReplyCode>(reader.number(2) & kCodeMask)};
  size_t questions = reader.number(2);
  size_t answers = reader.number(2);
  reader.take(4);
  for (; questions > 0; --questions) {
    skip_name(reader);
    reader.take(4);
  }
  const size_t address_size = type == RecordType::kA ? sizeof(in_addr) : sizeof(in6_addr);
  for (; answers > 0 && reply.records.size() < kMaxAddresses; --answers) {
    skip_name(reader);
    const auto record_type = static_cast<RecordType>(reader.number(2));
    reader.take(2);
    const auto ttl = static_cast<uint32_t>(reader.number(4));
    const std::string_view data = reader.counted(2);
    if (record_type == type && data.size() == address_size) {
      reply.records.push_back({Address(to_bytes(data)), ttl});
    }
  }
  return reply;
} catch (const Error&) {
  return {ReplyCode::kServerFailure};
}

std::string make_reply(const Question& question, const AddressReply& reply) {
  std::string message =
      begin_reply(question, static_cast<uint16_t>(reply.code), reply.records.size());
  for (const auto& [address, ttl] : reply.records) {
    const RecordType type = address.is_ipv4() ? RecordType::kA : RecordType::kAaaa;
    append_number(message, kPointerToQuestion, 2);
    append_number(message, static_cast<uint16_t>(type), 2);
    append_number(message, kInternetClass, 2);
    append_number(message, ttl, 4);
    append_number(message, address.bytes().size(), 2);
    message += to_string_view(address.bytes());
  }
  return message;
}

std::string adopt_reply(const Question& question, std::string reply) {
  if (reply.size() < kHeaderSize + question.section.size()) {
    return make_reply(question, {ReplyCode::kServerFailure});
  }
  std::string id;
  append_number(id, question.id, 2);
  reply.replace(0, id.size(), id);
  // Some clients vary the letter case of a name, and expect to get the same back.
  reply.replace(kHeaderSize, question.section.size(), question.section);
  return reply;
}

std::string fit_for_udp(const Question& question, std::string reply) {
  return reply.size() <= kMaxUdpSize ? std::move(reply) : begin_reply(question, kTruncated, 0);
}

}  // namespace hutch::network
