#include "api/routes.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

#include "api/openapi.h"
#include "base/format.h"
#include "base/text.h"
#include "tests/unit/catch.h"

namespace hutch::api {
namespace {

using Operations = std::multiset<std::string>;

std::string describe_operation(const Route& route) {
  const char* const note = route.reply != nullptr                   ? " (no key)"
                           : route.access == Access::kAdministrator ? " (administrator only)"
                                                                    : "";
  return fmt::format("{} {}{}", to_lower(route.method), route.pattern, note);
}

// The document is in block style, so a path is indented by 2, its methods by 4 and their fields by
// 6. tests/e2e/test_api.py checks the methods again, with a real YAML parser.
Operations documented_operations() {
  std::vector<std::string> operations;
  std::istringstream document(kOpenApiDocument);
  std::string path;
  std::string method;
  for (std::string line; std::getline(document, line) && line != "components:";) {
    const size_t indent = line.find_first_not_of(' ');
    const std::string key(trim(std::string_view(line).substr(0, line.find(':'))));
    if (indent == 2) {
      path = key;
    } else if (indent == 4) {
      method = key;
    } else if (key == "operationId") {
      operations.push_back(fmt::format("{} {}", method, path));
    } else if (key == "summary" && line.ends_with("(administrator only)")) {
      operations.at(operations.size() - 1) += " (administrator only)";
    } else if (trim(line) == "security: []") {
      operations.at(operations.size() - 1) += " (no key)";
    }
  }
  return {operations.begin(), operations.end()};
}

std::vector<std::string> only_in(const Operations& first, const Operations& second) {
  std::vector<std::string> rest;
  std::ranges::set_difference(first, second, std::back_inserter(rest));
  return rest;
}

TEST_CASE("the route table and the OpenAPI document have the same operations and access") {
  Operations routed;
  for (const Route& route : all_routes()) {
    routed.insert(describe_operation(route));
  }
  const Operations documented = documented_operations();
  REQUIRE(routed.contains("post /v1/sandboxes"));
  CHECK(only_in(routed, documented) == std::vector<std::string>());
  CHECK(only_in(documented, routed) == std::vector<std::string>());
}

}  // namespace
}  // namespace hutch::api
