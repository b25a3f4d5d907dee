#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <variant>

#include "http/exchange.h"

namespace hutch::http {

// What a server does with a request whose head has arrived.
struct Verdict {
  // Puts the request to the gate again.
  struct AskAgain {};

  // Only a Handler takes a thread. It is destroyed as soon as it has answered, and may hold until
  // then whatever bounds the number of threads.
  std::variant<Reply, Handler, AskAgain> action;
  // Whose connection this is, if that is known. See ServerOptions::max_waiting.
  std::string client = {};
  // How long to wait before a Reply or an AskAgain.
  std::chrono::milliseconds delay{};
  // For the response, whatever it turns out to be.
  Headers headers = {};
};

// It runs on the server's one event loop, so it must not block. What it throws is refused.
using Gate = std::function<Verdict(const Request&)>;

// For a server whose clients all have its trust.
inline Gate admit_all(Handler handler) {
  return [handler = std::move(handler)](const Request&) { return Verdict{handler, "trusted"}; };
}

}  // namespace hutch::http
