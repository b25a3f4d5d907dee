#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "http/exchange.h"

namespace hutch::api {

class Call;

// Who may use a route.
enum class Access {
  // Whoever is on the Unix socket, or has an API key. A read-only key may use such a route if its
  // method is GET, and a key for one sandbox if it is under /v1/sandboxes/{id}.
  kCaller,
  // The same, but no read-only key, although the method is GET.
  kWriter,
  // The same, but no key for one sandbox, since the route reaches past it or loosens its limits.
  kTenant,
  // The same, and a key for one sandbox too, to which the handler then keeps.
  kScoped,
  // Any key at all, or a ticket for the console.
  kSignIn,
  // On the Unix socket, or with an administrator's key.
  kAdministrator,
};

inline constexpr bool kUrgent = true;

// A method and path, and the handler that answers them.
template <typename CallType>
struct BasicRoute {
  std::string_view method;
  std::string_view pattern;  // As in the OpenAPI document: "/v1/sandboxes/{id}".
  void (*handle)(CallType& call) = nullptr;
  Access access = Access::kCaller;
  // A stop or a renewal. No other calls can keep it from a thread, and it is never refused for
  // load.
  bool is_urgent = false;
  // In place of `handle`, for a route that needs no key and gets no thread. It must not block.
  http::Reply (*reply)() = nullptr;
};

using Route = BasicRoute<Call>;
using Routes = std::vector<Route>;

template <typename CallType>
struct BasicRouteMatch {
  const BasicRoute<CallType>* route = nullptr;
  std::map<std::string_view, std::string> parameters;
  // If `route` is null, the methods that this path does take, for the Allow header of a 405.
  std::vector<std::string_view> methods;
};
using RouteMatch = BasicRouteMatch<Call>;

// The parameters, if the path fits the pattern.
std::optional<std::map<std::string_view, std::string>> match_path(
    std::string_view pattern, std::span<const std::string> segments);

template <typename CallType>
BasicRouteMatch<CallType> match_route(const std::vector<BasicRoute<CallType>>& routes,
                                      std::string_view method,
                                      std::span<const std::string> segments) {
  BasicRouteMatch<CallType> match;
  for (const BasicRoute<CallType>& route : routes) {
    auto parameters = match_path(route.pattern, segments);
    if (parameters && route.method == method) {
      return {.route = &route, .parameters = std::move(*parameters)};
    }
    if (parameters) {
      match.methods.push_back(route.method);
    }
  }
  return match;
}

}  // namespace hutch::api
