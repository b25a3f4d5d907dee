#pragma once

#include <functional>
#include <map>
#include <string>

#include "network/descriptor_share.h"
#include "network/dns/lookup.h"
#include "network/egress_filter.h"

namespace hutch::network {

// Answers a guest's DNS questions under its policy, and notes which addresses it gave for a name.
class Resolver {
 public:
  // May be called before ask() returns.
  using Handler = std::function<void(std::string reply)>;

  Resolver(EventLoop& loop, EgressFilter& filter, const DescriptorShare& descriptors)
      : loop_(loop), filter_(filter), descriptors_(descriptors) {}

  void ask(const Question& question, Handler on_reply);

 private:
  std::optional<ReplyCode> answer_at_once(const Question& question);
  std::string answer_from(const Question& question, const std::string& upstream_reply);
  AddressReply admit(const Question& question, const AddressReply& upstream);

  EventLoop& loop_;
  EgressFilter& filter_;
  const DescriptorShare& descriptors_;
  std::map<uint64_t, Lookup> lookups_;
  uint64_t next_lookup_ = 0;
};

}  // namespace hutch::network
