// What a tenant's settings cannot open.

#include "network/changes.h"
#include "tests/unit/catch.h"
#include "tests/unit/network/testbed.h"

namespace hutch::network {
namespace {

using Texts = std::vector<std::string>;

Site site_with_open(Texts ranges) {
  return {.administrator = "admin", .open = std::move(ranges)};
}

Settings of_tenant(Texts allow) {
  return {.allow = std::move(allow), .secret_scope = "ann"};
}

TEST_CASE("a tenant's rule opens a closed address only if the site or the administrator does") {
  const auto [dialled, rule, range] = GENERATE(table<std::string, std::string, std::string>({
      {"10.9.0.5", "10.9.0.0/16", "10.0.0.0/8"},
      {"fd00:9::5", "[fd00:9::5]:7", "fd00:9::5"},
      {kHostAddress, kHostAddress, kHostAddress},
      {"192.0.0.1", "127.0.0.1:7", "127.0.0.0/8"},
  }));
  Settings settings = of_tenant({rule});
  {
    Testbed bed(settings, site_with_open({"10.9.0.5:22", "127.0.0.1:22"}));
    const auto check_change = [&](const Settings& before) {
      check_tenants_change(bed.hub(), Profile(settings), before);
    };
    CHECK(mentions(error_of([&] { check_change({}); }), "hutch serve --open " + rule));
    CHECK_NOTHROW(check_change(settings));
    CHECK_FALSE(bed.echoes(at(dialled)));
    CHECK(bed.last_reason().find("a tenant cannot open") != std::string::npos);
    CHECK_FALSE(bed.exchange_udp(at(dialled), "ping"));

    settings.granted.rules = grantable_rules(settings);
    CHECK_NOTHROW(check_change({}));
    bed.gateway().change(settings);
    CHECK(bed.echoes(at(dialled)));
    bed.gateway().change({.allow = {rule}, .secret_scope = "admin"});
    CHECK(bed.echoes(at(dialled)));
  }
  Testbed bed(of_tenant({}), site_with_open({range}));
  CHECK_FALSE(bed.echoes(at(dialled)));
  CHECK_NOTHROW(check_tenants_change(bed.hub(), Profile(of_tenant({rule})), {}));
  bed.gateway().change(of_tenant({rule}));
  CHECK(bed.echoes(at(dialled)));
}

TEST_CASE("a tenant's name that resolves to a closed address leads nowhere") {
  const Testbed bed(of_tenant({"inner.test", "10.9.0.5"}), site_with_open({}));
  CHECK(bed.resolve("inner.test").empty());
  CHECK_FALSE(bed.echoes(at("10.9.0.5"), client_hello("inner.test")));
  CHECK(bed.echoes(at("203.0.113.10")));
}

TEST_CASE("a range that the site opens leaves out the host and the narrower closed ranges") {
  const TenantLimits limits(site_with_open({"10.0.0.0/8", "100.64.0.0/10"}));
  CHECK_FALSE(limits.judge({at("10.0.0.1")}, 80));
  CHECK(limits.judge({at("10.0.0.1"), true}, 80));
  CHECK_FALSE(limits.judge(Rule("100.100.100.199")));
  CHECK(limits.judge(Rule("100.100.100.200")));
  CHECK(limits.judge({at("64:ff9b::192.168.0.1")}, 80));
  for (const char* range : {"0.0.0.0/0", "*", "inner.test"}) {
    CHECK(mentions(error_of([&] { TenantLimits(site_with_open({range})); }), "would open nothing"));
  }
}

TEST_CASE("a site with no administrator has no tenants") {
  CHECK_FALSE(TenantLimits(Site()).apply_to(of_tenant({})));
}

TEST_CASE("settings are looser only if they allow what the others do not") {
  const auto looser = [](const Settings& present, const Settings& wanted) {
    return std::string(find_looser_field(present, wanted).value_or(""));
  };
  const auto listing = [](Texts allow) { return Settings{Mode::kAllowList, std::move(allow)}; };
  CHECK(looser(listing({"a.one.test:443", "10.1.0.0/16"}), listing({"*.one.test", "10.0.0.0/8"})) ==
        "");
  CHECK(looser(listing({"*.one.test"}), listing({"a.one.test"})) == "allow");
  CHECK(looser(listing({"one.test"}), listing({"one.test:443"})) == "allow");
  CHECK(looser(listing({"*"}), listing({"*.test"})) == "allow");
  CHECK(looser(listing({"10.0.0.1"}), listing({"0.0.0.0/0"})) == "allow");
  CHECK(looser(listing({"one.test"}), {}) == "");
  CHECK(looser({}, listing({})) == "mode");
  CHECK(looser({.mode = Mode::kNone}, listing({})) == "");
  CHECK(looser({.deny = {"*:25"}}, {.deny = {"one.test:25"}}) == "");
  CHECK(looser({.secrets = {"KEY"}}, {}) == "secrets");
}

}  // namespace
}  // namespace hutch::network
