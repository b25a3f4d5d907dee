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
  const auto claim =
      std::make_shared<FairShare::Claim>(descriptors_.try_claim(DescriptorShare::kLookup));
  if (!*claim) {
    on_reply(make_reply(question, {ReplyCode::kServerFailure}));
    return;
  }
  const uint64_t id = next_lookup_++;
  const auto finish = [this, id, claim, question, on_reply](const std::string& upstream_reply) {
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
  // Denials are NXDOMAIN, the one error that resolvers take as final. After any other they retry.
  if (question.name.empty()) {
    return ReplyCode::kNoSuchName;
  }
  if (Refusal refusal = filter_.policy().judge_name(question.name)) {
    filter_.denials()->add({.protocol = "dns", .name = question.name, .reason = *refusal});
    return ReplyCode::kNoSuchName;
  }
  // SVCB and HTTPS records (RFC 9460) carry address hints, which would bypass admit(), and the keys
  // for Encrypted Client Hello, which would hide SNI.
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

// Keeps only the addresses that are allowed and routable. A guest's connect() succeeds before the
// gateway has dialled, so a client would never fall back from an unreachable address to the next.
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
