// The record of events, and what is left out of it.

#include "service/fleet/events.h"

#include "tests/unit/service/fleet/fake_fleet.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a command is recorded without values") {
  const auto [given, recorded] = GENERATE(table<std::string, std::string>({
      {"curl -H 'Key: the value' x", "curl -H 'Key: $KEY' x"},
      {"A=1 B='b c' make D=\"d\\\" e\"f; ls", "A=*** B=*** make D=***; ls"},
      {"export \"A=b c\"; ls", "export \"A=***; ls"},
      {"A=$(printf x y) B=`printf x y` ls", "A=*** B=*** ls"},
      {"sh -c 'A=1 make test'", "sh -c 'A=*** make test'"},
      {"test a == b", "test a == b"},
      {"git clone https://ann:pw@example.com/a", "git clone https://***@example.com/a"},
      {"echo e2b_" + std::string(40, 'a'), "echo e2b_***"},
  }));
  const std::vector<HiddenValue> hidden{{"KEY", "the value"}};
  CHECK(redact(given, hidden, TextKind::kCode) == recorded);
}

TEST_CASE("a text that is costly to search is cut") {
  const std::vector<HiddenValue> hidden(10'000, {"NAME", "aaaaaaab"});
  const std::string text = "X=" + std::string(20'000, 'a') + " end";
  CHECK(redact(text, hidden, TextKind::kCode) == "X=***...");
}

TEST_CASE_METHOD(FakeFleet, "many events push out only those of their own tenant and type") {
  options.max_events = 100;
  restart();
  const auto count = [&](const Tenant& tenant, const std::string& type) {
    return fleet->events().find({.tenant = tenant, .types = {type}, .limit = 1000}).events.size();
  };
  fleet->events().record(EventType::kCreated, {.tenant = ann});
  fleet->events().record(EventType::kRan, {.tenant = bob});
  for (int number = 0; number < 500; ++number) {
    fleet->events().record(EventType::kRan,
                           {.tenant = ann, .details = {{"number", std::to_string(number)}}});
  }
  restart();
  CHECK(count(ann, "created") == 1);
  CHECK(count(bob, "ran") == 1);
  CHECK(count(ann, "ran") >= 100);
  CHECK(count(ann, "ran") <= 101);
  CHECK(fleet->events().find({.is_newest_first = true}).events.at(0).details.at("number") == "499");
}

TEST_CASE_METHOD(FakeFleet, "each crash is recorded once, whenever the service restarts") {
  const std::string id = create()->id();
  const auto crashes = [&] {
    pass(2s);
    return fleet->events().find({.types = {"crashed"}}).events.size();
  };
  launcher->crash(id);
  CHECK(crashes() == 1);
  restart();
  CHECK(crashes() == 1);

  fleet->find(ann, id)->wake(WakeMode::kResume, {});
  fleet.reset();
  launcher->crash(id);
  restart();
  CHECK(crashes() == 2);
}

TEST_CASE_METHOD(FakeFleet, "a damaged record is put aside, and the fleet goes on") {
  create();
  fleet.reset();
  const Path file = options.home.path / "fleet.events";
  remove_file(file.native() + "-wal");
  replace_file(file, std::string(8192, 'x'), Durability::kCached);
  restart();
  const std::string id = create()->id();
  CHECK(fleet->events().find({}).events.at(0).sandbox_id == id);
  CHECK(read_file(file.native() + ".damaged") == std::string(8192, 'x'));
  CHECK(logged("events_damaged") == 1);
}

}  // namespace
}  // namespace hutch
