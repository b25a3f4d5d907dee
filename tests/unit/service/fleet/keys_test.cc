// How long keys last.

#include "service/fleet/keys.h"

#include "tests/unit/service/fleet/fake_fleet.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

TEST_CASE_METHOD(FakeFleet, "only the key of a sandbox that has stopped is forgotten") {
  const Managed managed = create();
  const NewKey whole = fleet->keys().create(ann);
  const NewKey narrow = fleet->keys().create(ann, {.sandbox = managed->id()}, whole.info.id);
  fleet->keys().prune();
  CHECK(fleet->keys().list().size() == 2);

  managed->stop();
  fleet->keys().prune();
  CHECK(fleet->keys().list().size() == 1);
  CHECK(fleet->keys().authenticate(whole.token).tenant == ann);
  CHECK_THROWS(fleet->keys().authenticate(narrow.token));
}

TEST_CASE_METHOD(FakeFleet, "a key does not outlast the key that made it") {
  const NewKey maker = fleet->keys().create(ann, {.expires = clock.date() + 1h});
  const NewKey made = fleet->keys().create(ann, {.is_read_only = true}, maker.info.id);
  restart();
  CHECK(fleet->keys().authenticate(made.token).limits.is_read_only);
  if (GENERATE(true, false)) {
    clock.advance(1h);
  } else {
    fleet->keys().revoke(maker.info.id);
  }
  CHECK_THROWS(fleet->keys().authenticate(made.token));
}

}  // namespace
}  // namespace hutch
