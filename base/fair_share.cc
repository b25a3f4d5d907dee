#include "base/fair_share.h"

#include <algorithm>
#include <utility>

namespace hutch {

FairShare::Claim::Claim(Claim&& other) noexcept
    : share_(std::exchange(other.share_, nullptr)), node_(other.node_), amount_(other.amount_) {}

FairShare::Claim& FairShare::Claim::operator=(Claim&& other) noexcept {
  const Claim previous(std::move(*this));
  share_ = std::exchange(other.share_, nullptr);
  node_ = other.node_;
  amount_ = other.amount_;
  return *this;
}

FairShare::Claim::~Claim() {
  if (share_ != nullptr) {
    share_->give_back(node_, amount_);
  }
}

const FairShare::Node& FairShare::Node::member(const std::string& wanted) const {
  static const Node kNobody;
  const auto found = members.find(wanted);
  return found == members.end() ? kNobody : found->second;
}

FairShare::Claim FairShare::try_claim(const Holder& holder, size_t amount) {
  const std::lock_guard lock(mutex_);
  size_t share = capacity_;
  const Node* node = &root_;
  for (const std::string& name : holder) {
    const Node& member = node->member(name);
    const size_t left = share - std::min(share, node->held - member.held);
    share = left == 1 ? 1 : left * 3 / 4;
    node = &member;
  }
  return node->held + amount <= share ? add(holder, amount) : Claim();
}

FairShare::Claim FairShare::claim_regardless(const Holder& holder, size_t amount) {
  const std::lock_guard lock(mutex_);
  return add(holder, amount);
}

size_t FairShare::held(const Holder& holder) const {
  const std::lock_guard lock(mutex_);
  const Node* node = &root_;
  for (const std::string& name : holder) {
    node = &node->member(name);
  }
  return node->held;
}

FairShare::Claim FairShare::add(const Holder& holder, size_t amount) {
  Node* node = &root_;
  node->held += amount;
  for (const std::string& name : holder) {
    node = &node->members.try_emplace(name, Node{.parent = node, .name = name}).first->second;
    node->held += amount;
  }
  Claim claim;
  claim.share_ = this;
  claim.node_ = node;
  claim.amount_ = amount;
  return claim;
}

void FairShare::give_back(Node* node, size_t amount) {
  const std::lock_guard lock(mutex_);
  while (node != nullptr) {
    Node* const parent = node->parent;
    node->held -= amount;
    if (node->held == 0 && parent != nullptr) {
      parent->members.erase(parent->members.find(node->name));
    }
    node = parent;
  }
}

}  // namespace hutch
