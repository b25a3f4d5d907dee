#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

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

  // Finds all the addresses that the host's name servers give for the name, whether or not they are
  // allowed, and tells the guest nothing. `on_found` may be called before this returns.
  using OnFound = std::function<void(const std::vector<Address>& addresses)>;
  void find_addresses(const std::string& name, OnFound on_found);

 private:
  bool start_lookup(const std::function<NameServers()>& servers, const std::string& name,
                    RecordType type, Lookup::Handler on_reply);
  void find_more(const std::string& name, RecordType type, std::vector<Address> found);
  void finish_search(const std::string& name, const std::vector<Address>& found);
  AddressReply leave_to_proxy(const Question& question, const AddressReply& upstream);
  std::optional<ReplyCode> answer_at_once(const Question& question);
  std::string answer_from(const Question& question, const std::string& upstream_reply);
  AddressReply admit(const Question& question, const AddressReply& upstream);

  EventLoop& loop_;
  EgressFilter& filter_;
  const DescriptorShare& descriptors_;
  std::map<uint64_t, Lookup> lookups_;
  uint64_t next_lookup_ = 0;
  // Connections that are made at once to one name share its lookups.
  std::map<std::string, std::vector<OnFound>> searches_;
};

}  // namespace hutch::network
