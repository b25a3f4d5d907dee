#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <optional>
#include <string>
#include <utility>

#include "base/fair_share.h"

namespace hutch {

// Items that wait for one of a few slots. Each holder has a line of its own and a fair share of the
// slots. The holder with the fewest slots goes next, and holders with as few take turns. It has no
// lock: FairSemaphore and FairPool add theirs.
template <typename Item>
class FairQueue {
 public:
  struct Served {
    Item item;
    FairShare::Claim slot;
  };

  explicit FairQueue(size_t slots) : slots_(slots) {}

  void push(const std::string& holder, Item item) {
    auto line = std::ranges::find(lines_, holder, &Line::holder);
    if (line == lines_.end()) {
      line = lines_.insert(line, {holder});
    }
    line->items.push_back(std::move(item));
  }

  // Nothing if no item waits, or none may have a slot now.
  std::optional<Served> pop() {
    const auto line = std::ranges::min_element(
        lines_, {}, [this](const Line& each) { return slots_.held({each.holder}); });
    FairShare::Claim slot =
        line == lines_.end() ? FairShare::Claim() : slots_.try_claim({line->holder});
    if (!slot) {
      return std::nullopt;
    }
    Served served{std::move(line->items.front()), std::move(slot)};
    line->items.pop_front();
    if (line->items.empty()) {
      lines_.erase(line);
    } else {
      lines_.splice(lines_.end(), lines_, line);
    }
    return served;
  }

  void erase(const Item& item) {
    for (Line& line : lines_) {
      std::erase(line.items, item);
    }
    lines_.remove_if([](const Line& line) { return line.items.empty(); });
  }

  bool empty() const { return lines_.empty(); }
  void clear() { lines_.clear(); }

 private:
  struct Line {
    std::string holder;
    std::deque<Item> items = {};
  };

  FairShare slots_;
  std::list<Line> lines_;
};

}  // namespace hutch
