#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "http/exchange.h"

namespace hutch::api {

class Call;

// Who may use a route.
enum class Access {
  kCaller,         // Whoever is on the Unix socket, or has an API key.
  kAdministrator,  // On the Unix socket, or with an administrator's key.
};

inline constexpr bool kUrgent = true;

// A method and path, and the handler that answers them.
struct Route {
  std::string_view method;
  std::string_view pattern;  // As in the OpenAPI document: "/v1/sandboxes/{id}".
  void (*handle)(Call& call) = nullptr;
  Access access = Access::kCaller;
  // A stop or a renewal. No other calls can keep it from a thread, and it is never refused for
  // load.
  bool is_urgent = false;
  // In place of `handle`, for a route that needs no key and gets no thread. It must not block.
  http::Reply (*reply)() = nullptr;
};

using Routes = std::vector<Route>;

struct RouteMatch {
  const Route* route = nullptr;
  std::map<std::string_view, std::string> parameters;
  // If `route` is null, the methods that this path does take, for the Allow header of a 405.
  std::vector<std::string_view> methods;
};

RouteMatch match_route(const Routes& routes, std::string_view method,
                       std::span<const std::string> segments);

}  // namespace hutch::api
