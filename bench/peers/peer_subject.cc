#include "bench/peers/peer_subject.h"

#include "bench/peers/peer_guest.h"
#include "sandbox/lifecycle/boot.h"
#include "sandbox/store/importer.h"

namespace hutch::bench {
namespace {

// Hutch's own copy, so that all read the image from one page cache.
Fd open_image(const Path& image, const Path& home) {
  Store store(home);
  const Fd hold = store.hold();
  return store.open(Importer(store).import_image(image));
}

}  // namespace

PeerSubject::PeerSubject(Peer peer, const Assets& assets, const Shape& shape, const Path& home)
    : peer_(std::move(peer)),
      traits_{.name = peer_.name,
              .version = version_of(peer_),
              .can_save = peer_.can_save,
              .is_in_view = true},
      parts_{.shape = shape,
             .image = open_image(assets.image(shape.image), home),
             .boot = describe_boot(assets),
             .blank_disk = assets.blank_disk},
      base_(home / "bench") {
  // The berths' copies are made within one file system.
  const Path blank_disk = base_.folder() / "blank";
  run_tool({"cp", "--sparse=always", parts_.blank_disk, blank_disk});
  parts_.blank_disk = blank_disk;
  PeerGuest first(peer_, parts_, make_berth(parts_.blank_disk), std::nullopt);
  first.become_template(base_.folder());
}

std::shared_ptr<PeerRunFolder> PeerSubject::make_berth(const Path& disk) const {
  auto berth = std::make_shared<PeerRunFolder>(base_.folder());
  copy_sparse_file(disk, berth->disk());
  std::filesystem::resize_file(berth->disk(), parts_.shape.disk);
  return berth;
}

// Copying the disk and making the TAP device are left out of a peer's time.
Subject::Starter PeerSubject::prepare(Start how) {
  const bool boots = how == Start::kBoot;
  const std::optional<Path> snapshot = boots ? std::nullopt : std::optional(base_.folder());
  return [this, snapshot, berth = make_berth(boots ? parts_.blank_disk : base_.disk())] {
    return std::make_unique<PeerGuest>(peer_, parts_, berth, snapshot);
  };
}

}  // namespace hutch::bench
