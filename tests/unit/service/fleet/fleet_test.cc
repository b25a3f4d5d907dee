// A real Fleet in a real Home, doing all that needs no sandbox.

#include "service/fleet/fleet.h"

#include <algorithm>

#include "service/fleet/keys.h"
#include "service/fleet/snapshots.h"
#include "service/fleet/volumes.h"
#include "tests/unit/service/fleet/service.h"

namespace hutch {
namespace {

TEST_CASE_METHOD(Service, "a home has one service at a time, and any number of private fleets") {
  CHECK(error_of([&] { const Fleet second(options); }).code() == ErrorCode::kConflict);

  make_volume(admin, "kept");
  {
    const Fleet own({.kind = FleetKind::kPrivate, .home = options.home, .admission = {0, 0}});
    CHECK(own.volumes().list(admin).empty());
    own.volumes().create(admin, "scratch", kGiB);
  }
  CHECK(fleet->home().volume_ids().size() == 1);
  CHECK(volume_names(admin) == Names{"kept"});
}

TEST_CASE_METHOD(Service, "keys are kept only as hashes, and act for their tenant until revoked") {
  const NewKey old_key = fleet->keys().create(ann);
  const NewKey new_key = fleet->keys().create(ann);
  for (const char* const file : {"fleet.db", "fleet.db-wal"}) {
    CHECK(read_file(options.home.path / file).find(old_key.token.substr(6)) == std::string::npos);
  }
  restart();
  Keys& keys = fleet->keys();
  CHECK(keys.list().size() == 2);
  CHECK(keys.authenticate(old_key.token).tenant == ann);

  keys.revoke(old_key.info.id);
  CHECK(keys.authenticate(new_key.token).tenant == ann);
  for (const std::string& token : {old_key.token, new_key.info.id, std::string()}) {
    CHECK(error_of([&] { keys.authenticate(token); }).code() == ErrorCode::kUnauthorized);
  }
  CHECK(error_of([&] { keys.revoke(old_key.info.id); }).code() == ErrorCode::kNotFound);
}

TEST_CASE_METHOD(Service,
                 "names are each tenant's own, and only the administrator sees past that") {
  const std::string anns = make_volume(ann, "data");
  const std::string bobs = make_volume(bob, "data");
  Volumes& volumes = fleet->volumes();
  CHECK(error_of([&] { make_volume(ann, "data"); }).code() == ErrorCode::kAlreadyExists);
  CHECK(volumes.find(bob, "data").entry.id == bobs);
  CHECK(volume_names(bob) == Names{"data"});
  CHECK(volume_names(admin) == Names{"data", "data"});
  CHECK(volumes.find(admin, anns).entry.tenant == ann);

  const CreateRequest mounting{.volumes = {{.volume = anns, .path = "/data"}}};
  CHECK(error_of([&] { fleet->create(bob, mounting); }).code() == ErrorCode::kVolumeNotFound);
  CHECK(error_of([&] { volumes.remove(bob, anns); }).code() == ErrorCode::kVolumeNotFound);
  CHECK(error_of([&] { volumes.find(admin, "data"); }).code() == ErrorCode::kVolumeNotFound);
  CHECK(error_of([&] { fleet->snapshots().find(ann, anns); }).code() ==
        ErrorCode::kSnapshotNotFound);
}

TEST_CASE_METHOD(Service, "a volume is on its tenant's bill until it is deleted") {
  make_volume(ann, "data");
  CHECK(fleet->usage(ann, {}).total.stored_bytes >= 8192);
  CHECK(fleet->usage(bob, {}).total.stored_bytes == 0);
  CHECK(fleet->usage(admin, {.tenant = ann}).total.stored_bytes >= 8192);
  CHECK(error_of([&] { fleet->usage(bob, {.tenant = ann}); }).code() ==
        ErrorCode::kPermissionDenied);

  fleet->volumes().remove(ann, "data");
  CHECK(fleet->usage(ann, {}).total.stored_bytes == 0);
  CHECK(fleet->home().volume_ids().empty());
}

TEST_CASE_METHOD(Service, "a start reconciles what a crash left, and leaves others' things alone") {
  make_volume(ann, "whole");
  fleet->home().remove_volume(make_volume(ann, "half deleted"));
  const std::string half_made = fleet->home().create_volume(kGiB);
  const std::string foreign = Home(options.home).create_volume(kGiB);

  restart();
  CHECK(volume_names(admin) == Names{"whole", "recovered-" + half_made});
  CHECK(std::ranges::count(fleet->home().volume_ids(), foreign) == 1);
}

TEST_CASE_METHOD(Service, "losing the database loses names, and no data") {
  const std::string id = make_volume(ann, "data");
  fleet.reset();
  std::filesystem::remove(options.home.path / "fleet.db");
  restart();
  CHECK(volume_names(admin) == Names{"recovered-" + id});
}

TEST_CASE_METHOD(Service, "a create that fails keeps neither its name nor its volumes") {
  make_volume(ann, "data");
  const CreateRequest request{
      .name = "chat", .shape = {.image = "missing"}, .volumes = {{.volume = "data", .path = "/d"}}};
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK(error_of([&] { fleet->get_or_create(ann, request); }).code() ==
          ErrorCode::kImageNotFound);
  }
  CHECK(fleet->list(ann, {}).sandboxes.empty());
  CHECK(fleet->volumes().find(ann, "data").holders.empty());
  CHECK(fleet->metrics().find("hutch_operation_failures_total{operation=\"create\"} 2\n") !=
        std::string::npos);
}

TEST_CASE_METHOD(Service, "a closed fleet takes on nothing") {
  fleet->close(Fleet::ShutdownMode::kPauseSandboxes);
  CHECK(error_of([&] { fleet->create(ann, {}); }).code() == ErrorCode::kUnavailable);
  CHECK(error_of([&] { make_volume(ann, "late"); }).code() == ErrorCode::kUnavailable);
}

}  // namespace
}  // namespace hutch
