#include "sandbox/lifecycle/journal_replay.h"

#include "base/fail.h"
#include "base/temporary_folder.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/start.h"
#include "sandbox/lifecycle/templates.h"
#include "sandbox/lifecycle/volumes.h"

namespace hutch {
namespace {

// s_feature_incompat and INCOMPAT_RECOVER, in Documentation/filesystems/ext4/super.rst.
constexpr uint64_t kFeaturesOffset = 1024 + 0x60;
constexpr uint32_t kNeedsRecovery = 0x4;

}  // namespace

bool needs_journal_replay(const Path& volume) {
  uint32_t features = 0;
  read_at(open_file(volume, O_RDONLY).get(), kFeaturesOffset, mutable_bytes_of(features));
  return (features & kNeedsRecovery) != 0;
}

void replay_journal(Home& home, const Manifest& reader, const std::string& volume_id,
                    const std::stop_token& stop) {
  const Manifest manifest{
      .shape = {.cpus = 1, .memory = 256 * kMiB, .disk = kMinDisk},
      .image = reader.image,
      .image_layers = reader.image_layers,
      .disk = {home.impl().templates().blank_disk()},
      .volumes =
          attach_volumes(home.impl().store(), {{.volume_id = volume_id, .path = "/run/volume"}}),
      .scope = reader.scope,
  };
  // Garbage collection deletes a draft, if this process is killed.
  const TemporaryFolder temporary(
      Store::draft_of(home.impl().store().folder_of(Store::Kind::kTemplate) / "replay"));
  const RunFolder folder(temporary.path() / "replay");
  make_private_directories(folder.path());
  StartedMachine machine =
      start_machine(home, folder, manifest, {make_scratch(folder.scratch(0))}, {.stop = stop});
  GuestControl(std::move(machine.agent_stream))
      .unmount(manifest.volumes.front().slot, agent_deadline());
}

}  // namespace hutch
