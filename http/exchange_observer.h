#pragma once

#include <memory>
#include <string_view>

namespace hutch::http {

// Follows both directions of an HTTP/1 connection between two other parties.
class ExchangeObserver {
 public:
  ExchangeObserver();
  ~ExchangeObserver();

  // Each takes the next bytes of its direction. After one has returned false, as for a malformed
  // message or an upgrade, the connection cannot be followed.
  bool see_requests(std::string_view bytes);
  bool see_responses(std::string_view bytes);

  // Whether the response to some request has yet to end.
  bool has_unanswered() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace hutch::http
