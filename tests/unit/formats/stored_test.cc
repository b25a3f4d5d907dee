// What the first release stored must open in every later one. tests/samples/README.md says how each
// sample was made.

#include <algorithm>

#include "base/image_config.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "hutch/home.h"
#include "layers/layer_stack.h"
#include "layers/scratch_disk.h"
#include "network/secrets/authority.h"
#include "network/secrets/secret_store.h"
#include "sandbox/lifecycle/network.h"
#include "sandbox/store/image_catalog.h"
#include "service/cluster/cpu_class.h"
#include "service/cluster/records.h"
#include "service/fleet/catalog.h"
#include "service/fleet/event_table.h"
#include "service/fleet/keys.h"
#include "service/fleet/ledger.h"
#include "service/fleet/record_table.h"
#include "service/fleet/revocations.h"
#include "service/fleet/schema.h"
#include "service/fleet/service_clock.h"
#include "service/fleet/snapshot_tags.h"
#include "service/oci/layer_file.h"
#include "tests/unit/formats/samples.h"
#include "tests/unit/layers/layers.h"
#include "vmm/machine_state.h"
#include "vmm/working_set.h"
#include "vmm/x86/cpuid.h"
#include "vmm/x86/msrs.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

struct SampleHome {
  SampleHome() {
    std::filesystem::copy(Path(HUTCH_SAMPLES) / "network", folder.path() / "network",
                          std::filesystem::copy_options::recursive);
    replace_file(folder.path() / "fleet.db", read_sample("fleet.db.zst"), Durability::kCached);
  }

  TemporaryFolder folder;
};

// A letter for each block: the one that fills it, or '.' for zeros.
std::string letters_of(Fd layer, uint64_t block_count) {
  std::vector<Fd> layers;
  layers.push_back(std::move(layer));
  std::string blocks(block_count * kBlockSize, '\0');
  LayerStack(std::move(layers)).read(0, to_mutable_bytes(blocks));
  std::string letters;
  for (size_t start = 0; start < blocks.size(); start += kBlockSize) {
    CHECK(blocks.substr(start, kBlockSize) == std::string(kBlockSize, blocks[start]));
    letters += blocks[start] == '\0' ? '.' : blocks[start];
  }
  return letters;
}

TEST_CASE("a released layer opens") {
  CHECK(letters_of(open_sample("layer.zst"), 7) == ".ab..c.");
  CHECK(std::ranges::count(read_extents(open_sample("layer.zst").get()), true, &Extent::zero) == 1);
}

TEST_CASE("a released scratch file gives what was flushed, and what was written since") {
  const Fd scratch = open_sample("scratch.zst");
  const auto at = [&](ScratchPoint point) {
    const auto fill = [&](LayerWriter& writer) {
      append_scratch(scratch.get(), kMiB, point, writer);
    };
    return letters_of(make_layer(fill), 4);
  };
  CHECK(at(ScratchPoint::kLastFlush) == ".a..");
  CHECK(at(ScratchPoint::kQuiesced) == ".a.b");
}

TEST_CASE("an image's record, layer and configuration open, as does a manifest of version 2") {
  const ImageRecord record = parse_image_record(read_sample("image-record"), "the sample");
  CHECK(record.origin == "pulled");
  const Manifest manifest = parse_manifest(read_sample("manifest-2"), "the sample");
  CHECK(manifest.image.name == record.image.name);
  CHECK(manifest.image_layers.at(0).name == record.layers.at(0).name);

  const oci::Entry file = oci::read_index(open_sample("image-layer.zst").get()).at(0);
  CHECK(file.path == "hello");
  CHECK(read_sample("image-layer.zst").substr(file.offset, file.size) == "hello\n");
  CHECK(read_image_config(open_sample("image.zst").get()).value().working_folder == "/app");
}

TEST_CASE_METHOD(SampleHome, "a released manifest opens, with its sealed WireGuard file") {
  const Manifest manifest = parse_manifest(read_sample("manifest"), "the sample");
  CHECK(manifest.shape == Shape{.cpus = 2, .memory = 256 * kMiB, .image = "minimal"});
  CHECK(manifest.saved_by_itself);
  CHECK(manifest.generation == 2);
  CHECK(manifest.machine.value().state.size == read_sample("machine-state-amd.zst").size());
  CHECK(manifest.machine->working_set.value().shared);
  CHECK(manifest.machine->memory.size() == 3);
  CHECK(manifest.volumes.at(0).mount.path == "/data");
  CHECK(manifest.environment.at("GREETING") == "hello");

  Home home({.path = folder.path()});
  const network::Settings network = unsealed(home, manifest.network.value());
  CHECK(network.allow == std::vector<std::string>{"example.com"});
  CHECK(network.wireguard.starts_with("[Interface]\nPrivateKey = AAEC"));
}

TEST_CASE_METHOD(SampleHome, "a released secret and certificate authority open") {
  network::Vault vault(folder.path() / "network/key");
  const network::SecretStore secrets(vault, folder.path() / "network/secrets");
  const network::Settings settings{.secrets = {"TOKEN"}, .secret_scope = "admin"};
  CHECK(secrets.find_for(settings, "api.example.com", 443).at(0).value == "the value");

  network::Authority authority(vault, folder.path() / "network/authority");
  CHECK(authority.certificate().starts_with("-----BEGIN CERTIFICATE-----"));
  CHECK(read_file(authority.file()) == read_sample("network/authority"));
}

TEST_CASE_METHOD(SampleHome, "a released database opens") {
  const std::string sample =
      GENERATE("fleet.db.zst", "fleet-3.db.zst", "fleet-5.db.zst", "fleet-6.db.zst");
  replace_file(folder.path() / "fleet.db", read_sample(sample), Durability::kCached);
  Database database(folder.path() / "fleet.db", fleet_migrations());
  const SandboxRecord record = RecordTable(database).load().at(0);
  CHECK(record.name == "chat");
  CHECK(record.labels == Labels{{"team", "a"}});
  CHECK(record.policy == Policy{.idle_pause = 300s, .keep = std::chrono::days(7)});
  CHECK(record.pause_reason == PauseReason::kRequested);

  const Tenant tenant = Tenant::administrator();
  CHECK(Keys(database, Revocations({})).authenticate(trim(read_sample("token"))).tenant.name ==
        "my-app");
  CHECK(Catalog(database, "volume", ErrorCode::kNotFound).find(tenant, "data").size == 128 * kMiB);
  CHECK(Catalog(database, "snapshot", ErrorCode::kNotFound).find(tenant, "moment").sandbox_id ==
        record.id);
  CHECK(
      Ledger(database).total({.item = record.id}, {record.created + 1h, record.last_active}).runs ==
      1);
}

TEST_CASE_METHOD(SampleHome, "a snapshot's tags open") {
  replace_file(folder.path() / "fleet.db", read_sample("fleet-5.db.zst"), Durability::kCached);
  Database database(folder.path() / "fleet.db", fleet_migrations());
  const SnapshotVersion version = SnapshotTags(database).list(Tenant::administrator(), "app").at(0);
  CHECK(version.tags == std::vector<std::string>{"default", "v1"});
  CHECK(version.settings == "settings");
}

TEST_CASE_METHOD(SampleHome, "a narrow key and a quota open") {
  replace_file(folder.path() / "fleet.db", read_sample("fleet-6.db.zst"), Durability::kCached);
  Database database(folder.path() / "fleet.db", fleet_migrations());
  const std::vector<KeyInfo> keys = Keys(database, Revocations({})).list();
  CHECK(keys.at(1).made_by == keys.at(0).id);
  CHECK(keys.at(1).limits.is_read_only);
  CHECK(keys.at(1).limits.expires == Time(1h));
  CHECK(keys.at(1).limits.sandbox == RecordTable(database).load().at(0).id);
  double limit = 0;
  database.query("SELECT amount, intact FROM checked_quotas WHERE resource = 'sandboxes'", {},
                 [&](Row& row) { limit = row.number(); });
  CHECK(limit == 2);
}

TEST_CASE_METHOD(SampleHome, "a record of events opens") {
  const Path path = folder.path() / "fleet.events";
  replace_file(path, read_sample("fleet.events.zst"), Durability::kCached);
  const Event event = EventTable(path, 100).find({.sandbox = "chat"}).events.at(0);
  CHECK(event.type == "ran");
  CHECK(event.by == "my-app");
  CHECK(event.details == EventDetails{{"command", "true"}});
}

TEST_CASE_METHOD(SampleHome, "a released named sandbox with the default retention is kept") {
  const Path path = folder.path() / "fleet.db";
  {
    Database released(path, fleet_migrations().first(2));
    released.execute("UPDATE sandboxes SET keep_days = 30, last_active = 1000");
    released.execute(R"(
        INSERT INTO sandboxes SELECT 9, 's9', owner, NULL, NULL, created, last_active, pause_reason,
                                     0, keep_days, NULL, 0, 0 FROM sandboxes)");
  }
  Database database(path, fleet_migrations());
  const std::vector<SandboxRecord> records = RecordTable(database).load();
  CHECK_FALSE(records.at(0).kept_until());
  const ServiceClock clock(database, folder.path() / "fleet.stamp");
  CHECK(clock.history() == ServiceClock::History::kComplete);
  CHECK(records.at(1).kept_until().value() > clock.now() + std::chrono::days(29));
}

TEST_CASE("a released working set opens") {
  const vmm::WorkingSet runs = vmm::read_working_set(open_sample("working-set.zst").get());
  CHECK(std::ranges::count(runs, true, &vmm::TouchedRun::written) > 0);
  CHECK(vmm::encode_working_set(runs) == read_sample("working-set.zst"));
}

TEST_CASE("a released machine state opens") {
  const auto [name, vendor, vcpus] = GENERATE(
      table<std::string, std::string, size_t>({{"machine-state-amd.zst", "AuthenticAMD", 2},
                                               {"machine-state-intel.zst", "GenuineIntel", 1}}));
  const vmm::MachineState state = vmm::read_machine_state(open_sample(name).get());
  CHECK(state.memory_size == 256 * kMiB);
  CHECK(state.vcpus.size() == vcpus);
  CHECK(vmm::cpu_vendor(state.cpuid_table()) == vendor);
  CHECK_FALSE(state.has_mapped_image);
  // Version 2 differs in its number, and in one more field at the end.
  CHECK(vmm::encode_machine_state(state).substr(12) == read_sample(name).substr(12) + '\0');
}

TEST_CASE("a machine state of version 2 opens") {
  const vmm::MachineState state = vmm::read_machine_state(open_sample("machine-state-2.zst").get());
  CHECK(state.has_mapped_image);
  CHECK(vmm::encode_machine_state(state) == read_sample("machine-state-2.zst"));
}

TEST_CASE("the PMU's MSRs in a released save from Intel are not restored") {
  constexpr uint32_t kPerfCapabilities = 0x345;
  constexpr uint32_t kLstar = 0xc0000082;
  const vmm::MachineState state =
      vmm::read_machine_state(open_sample("machine-state-intel.zst").get());
  const auto value_of = [](const std::vector<vmm::Msr>& msrs, uint32_t index) {
    const auto found = std::ranges::find(msrs, index, &vmm::Msr::index);
    return found == msrs.end() ? 0 : found->value;
  };
  const std::vector<vmm::Msr>& saved = state.vcpus.front().msrs;
  const std::vector<vmm::Msr> restored = vmm::msrs_to_restore(saved, state.cpuid_table());
  CHECK(value_of(saved, kPerfCapabilities) == 0x2000);
  CHECK(value_of(restored, kPerfCapabilities) == 0);
  CHECK(value_of(restored, kLstar) == value_of(saved, kLstar));
  CHECK(value_of(restored, kLstar) != 0);
}

TEST_CASE("a released class of CPU, and a present one, each find their nodes") {
  const auto suits = [](const std::string& saved, const std::string& node) {
    const std::string pattern = cluster::cpu_class_pattern(saved);
    return std::ranges::equal(pattern, node.substr(0, pattern.size()), [](char wanted, char found) {
      return wanted == '.' || wanted == found;
    });
  };
  const std::string a(16, 'a');
  const std::string b(16, 'b');
  const std::string c(16, 'c');
  CHECK(suits(a, a + c));
  CHECK_FALSE(suits(a, b + c));
  CHECK(suits(a + c, b + c));
  CHECK_FALSE(suits(a + c, a + b));
  CHECK(suits("", a + c));
  CHECK(error_of([] { cluster::cpu_class_pattern("\"); x"); }).code() ==
        ErrorCode::kSnapshotDamaged);
}

TEST_CASE("a released record of a cluster opens") {
  const cluster::Record record = cluster::parse_record(read_sample("cluster-record"), "the sample");
  CHECK(record.manifest.cpu_class == "0123456789abcdef");
  CHECK(record.manifest.environment.at("GREETING") == "hello");
  CHECK((record.job + record.holder + record.node + record.address + record.loss) == "jhnal");
  CHECK(record.renewed - record.saved == 1s);
  CHECK(record.failure.value().code() == ErrorCode::kHostFull);
}

}  // namespace
}  // namespace hutch
