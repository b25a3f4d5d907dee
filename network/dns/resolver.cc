#include "network/dns/resolver.h"

#include "hutch/error.h"

namespace hutch::network {
namespace {

constexpr size_t kMaxLookups = 128;

}  // namespace

void Resolver::ask(const Question& question, Handler on_reply) {
  if (const std::optional<ReplyCode> code = answer_at_once(question)) {
    on_reply(make_reply(question, {*code}));
    return;
  }
  const uint64_t id = next_lookup_++;
  const auto finish = [this, id, question, on_reply](const std::string& upstream_reply) {
    lookups_.erase(id);
    on_reply(answer_from(question, upstream_reply));
  };
  try {
    lookups_.try_emplace(id, loop_, filter_.name_servers(), question.name, question.type, finish);
  } catch (const Error&) {
    finish("");
  }
}

std::optional<ReplyCode> Resolver::answer_at_once(const Question& question) {
  // "No such name" is the one refusal that every resolver takes as final, and so fails fast on.
  if (question.name.empty()) {
    return ReplyCode::kNoSuchName;
  }
  if (Refusal refusal = filter_.policy().judge_name(question.name)) {
    filter_.denials()->add({.protocol = "dns", .name = question.name, .reason = *refusal});
    return ReplyCode::kNoSuchName;
  }
  // These would give addresses that nobody has judged, and keys with which to hide SNI.
  if (question.type == RecordType::kServiceBinding || question.type == RecordType::kHttps) {
    return ReplyCode::kNoError;
  }
  if (lookups_.size() == kMaxLookups) {
    return ReplyCode::kServerFailure;
  }
  return std::nullopt;
}

std::string Resolver::answer_from(const Question& question, const std::string& upstream_reply) {
  if (question.type != RecordType::kA && question.type != RecordType::kAaaa) {
    return adopt_reply(question, upstream_reply);
  }
  return make_reply(question, admit(question, parse_address_reply(upstream_reply, question.type)));
}

// A guest's connect() succeeds before the gateway has dialled, so it would never move on from a
// hopeless address to the next. It is therefore told only of those that could work.
AddressReply Resolver::admit(const Question& question, const AddressReply& upstream) {
  AddressReply reply{upstream.code};
  for (const AddressRecord& record : upstream.records) {
    const Reach reach = filter_.reach(record.address);
    const Destination destination{{record.address}, reach == Reach::kThisHost};
    if (Refusal refusal = filter_.judge_answer(destination)) {
      filter_.denials()->add({.protocol = "dns",
                              .name = question.name,
                              .address = record.address.text(),
                              .reason = *refusal});
    } else if (reach != Reach::kNowhere &&
               record.address.is_ipv4() == (question.type == RecordType::kA)) {
      filter_.names().add(record.address, question.name);
      reply.records.push_back(record);
    }
  }
  return reply;
}

}  // namespace hutch::network
