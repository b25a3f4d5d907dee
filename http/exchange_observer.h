#pragma once

#include <memory>
#include <string_view>

namespace hutch::http {

// Follows both directions of an HTTP/1 connection between two other parties.
class ExchangeObserver {
 public:
  ExchangeObserver();
  ~ExchangeObserver();

  // Each takes the next bytes of its direction. Once either has returned false, as after a
  // malformed message or an upgrade, the connection can no longer be followed.
  bool see_requests(std::string_view bytes);
  bool see_responses(std::string_view bytes);

  // Whether the response to some request has yet to end.
  bool has_unanswered() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace hutch::http
