#include "network/dns/resolver.h"

#include "hutch/error.h"
#include "network/proxy/stand_ins.h"

namespace hutch::network {
namespace {

constexpr size_t kMaxLookups = 128;
constexpr uint32_t kStandInTtl = 60;

}  // namespace

void Resolver::ask(const Question& question, Handler on_reply) {
  if (const std::optional<ReplyCode> code = answer_at_once(question)) {
    on_reply(make_reply(question, {*code}));
    return;
  }
  const auto finish = [this, question, on_reply](const std::string& upstream_reply) {
    on_reply(answer_from(question, upstream_reply));
  };
  if (!start_lookup([this] { return filter_.name_servers(); }, question.name, question.type,
                    finish)) {
    on_reply(make_reply(question, {ReplyCode::kServerFailure}));
  }
}

// Returns false if no server can be asked, which must not pass for a name that does not resolve.
bool Resolver::start_lookup(const std::function<NameServers()>& servers, const std::string& name,
                            RecordType type, Lookup::Handler on_reply) try {
  const auto claim =
      std::make_shared<FairShare::Claim>(descriptors_.try_claim(DescriptorShare::kLookup));
  if (!*claim || lookups_.size() == kMaxLookups) {
    return false;
  }
  const uint64_t id = next_lookup_++;
  const auto finish = [this, id, claim, on_reply = std::move(on_reply)](const std::string& reply) {
    lookups_.erase(id);
    on_reply(reply);
  };
  lookups_.try_emplace(id, loop_, servers(), name, type, finish);
  return true;
} catch (const Error&) {
  return false;
}

void Resolver::find_addresses(const std::string& name, OnFound on_found) {
  std::vector<OnFound>& waiting = searches_[name];
  waiting.push_back(std::move(on_found));
  if (waiting.size() == 1) {
    find_more(name, RecordType::kA, {});
  }
}

void Resolver::find_more(const std::string& name, RecordType type, std::vector<Address> found) {
  auto go_on = [this, name, type, found = std::move(found)](const std::string& reply) {
    std::vector<Address> all = found;
    for (const AddressRecord& record : parse_address_reply(reply, type).records) {
      all.push_back(record.address);
    }
    if (type == RecordType::kA) {
      find_more(name, RecordType::kAaaa, std::move(all));
    } else {
      finish_search(name, all);
    }
  };
  if (!start_lookup([this] { return filter_.host_name_servers(); }, name, type, std::move(go_on))) {
    finish_search(name, {});
  }
}

void Resolver::finish_search(const std::string& name, const std::vector<Address>& found) {
  const auto search = searches_.extract(name);
  for (const OnFound& on_found : search.mapped()) {
    on_found(found);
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
  return std::nullopt;
}

std::string Resolver::answer_from(const Question& question, const std::string& upstream_reply) {
  if (question.type != RecordType::kA && question.type != RecordType::kAaaa) {
    return adopt_reply(question, upstream_reply);
  }
  const AddressReply upstream = parse_address_reply(upstream_reply, question.type);
  const bool is_unresolved = upstream.code != ReplyCode::kNoError && filter_.proxy() != nullptr;
  return make_reply(question,
                    is_unresolved ? leave_to_proxy(question, upstream) : admit(question, upstream));
}

// A stand-in is an IPv4 address, so the name then exists and has no other.
AddressReply Resolver::leave_to_proxy(const Question& question, const AddressReply& upstream) {
  if (const Refusal refusal = filter_.judge_unresolved(question.name)) {
    filter_.denials()->add({.protocol = "dns", .name = question.name, .reason = *refusal});
    return {upstream.code};
  }
  if (question.type != RecordType::kA) {
    return {};
  }
  const Address address = stand_in_for(question.name);
  filter_.names().add(address, question.name);
  return {.records = {{address, kStandInTtl}}};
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
    } else if ((reach != Reach::kNowhere || filter_.is_proxied(destination, question.name)) &&
               record.address.is_ipv4() == (question.type == RecordType::kA)) {
      filter_.names().add(record.address, question.name);
      reply.records.push_back(record);
    }
  }
  return reply;
}

}  // namespace hutch::network
