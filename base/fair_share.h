#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace hutch {

// Shares out a fixed amount of something, such as threads. A holder may have three quarters of what
// the others leave. So one that is alone can use most of it, a newcomer finds room, and greedy
// holders come to equal shares as they give back and ask again. These are the dynamic thresholds of
// a switch's buffers (Choudhury and Hahne, IEEE/ACM Transactions on Networking, 1998).
//
// Safe from many threads. It must outlive its claims.
class FairShare {
  struct Node;

 public:
  // Such as {tenant, sandbox}. Each holder's share is shared out among its members by the same
  // rule.
  using Holder = std::vector<std::string>;

  // Gives its amount back when it is destroyed.
  class Claim {
   public:
    Claim() = default;
    Claim(Claim&& other) noexcept;
    Claim& operator=(Claim&& other) noexcept;
    ~Claim();

    explicit operator bool() const { return share_ != nullptr; }

   private:
    friend FairShare;
    FairShare* share_ = nullptr;
    Node* node_ = nullptr;
    size_t amount_ = 0;
  };

  static constexpr size_t kUnlimited = size_t{1} << 60;

  explicit FairShare(size_t capacity) : capacity_(capacity) {}

  // Empty if that would take the holder past its share.
  [[nodiscard]] Claim try_claim(const Holder& holder, size_t amount = 1);
  // For what is in use already, and cannot be refused.
  [[nodiscard]] Claim claim_regardless(const Holder& holder, size_t amount = 1);

  size_t capacity() const { return capacity_; }
  // By all holders, if none is given.
  size_t held(const Holder& holder = {}) const;

 private:
  struct Node {
    Node* parent = nullptr;
    std::string name;
    size_t held = 0;
    std::map<std::string, Node> members;

    // One that holds nothing, if there is no such member.
    const Node& member(const std::string& wanted) const;
  };

  Claim add(const Holder& holder, size_t amount);
  void give_back(Node* node, size_t amount);

  const size_t capacity_;
  // Guards the tree, which has only the holders that hold something. No lock is taken under it.
  mutable std::mutex mutex_;
  Node root_;
};

}  // namespace hutch
