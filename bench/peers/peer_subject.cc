#include "bench/peers/peer_subject.h"

#include "bench/peers/peer_guest.h"
#include "sandbox/lifecycle/boot.h"
#include "sandbox/store/importer.h"

namespace hutch::bench {
namespace {

// Opens the copy in Hutch's store, so that all subjects share the image's cached pages.
Fd open_image(const Path& image, const Path& home) {
  Store store(home);
  const FileLock hold = store.hold();
  return store.open(Importer(store).import_image(image));
}

}  // namespace

PeerSubject::PeerSubject(Peer peer, const Assets& assets, const Shape& shape, const Path& home)
    : peer_(std::move(peer)),
      traits_{.name = peer_.name,
              .version = version_of(peer_),
              .can_save = peer_.can_save,
              .is_inspectable = true},
      parts_{.shape = shape,
             .image = open_image(assets.image(shape.image), home),
             .boot = describe_boot(assets),
             .blank_disk = assets.blank_disk},
      base_(home / "bench") {
  // copy_file_range() may refuse to cross file systems, so bring the blank disk into this one.
  const Path blank_disk = base_.folder() / "blank";
  run_tool({"cp", "--sparse=always", parts_.blank_disk, blank_disk});
  parts_.blank_disk = blank_disk;
  PeerGuest first(peer_, parts_, make_run_folder(parts_.blank_disk), std::nullopt);
  first.save_as_template(base_.folder());
}

std::shared_ptr<PeerRunFolder> PeerSubject::make_run_folder(const Path& disk) const {
  auto run_folder = std::make_shared<PeerRunFolder>(base_.folder());
  copy_sparse_file(disk, run_folder->disk());
  std::filesystem::resize_file(run_folder->disk(), parts_.shape.disk);
  return run_folder;
}

// Copying the disk and making the TAP device are left out of a peer's time.
Subject::Starter PeerSubject::prepare(Start how) {
  const bool boots = how == Start::kBoot;
  const std::optional<Path> snapshot = boots ? std::nullopt : std::optional(base_.folder());
  return [this, snapshot, run_folder = make_run_folder(boots ? parts_.blank_disk : base_.disk())] {
    return std::make_unique<PeerGuest>(peer_, parts_, run_folder, snapshot);
  };
}

}  // namespace hutch::bench
