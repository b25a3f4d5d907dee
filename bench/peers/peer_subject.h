#pragma once

#include "bench/peers/peer.h"
#include "bench/subject.h"
#include "hutch/assets.h"

namespace hutch::bench {

// Another monitor, with Hutch's kernel, image, shape and agent. It needs root.
class PeerSubject : public Subject {
 public:
  // Makes the peer's template in `home`, so that its files are on the same disk as Hutch's.
  PeerSubject(Peer peer, const Assets& assets, const Shape& shape, const Path& home);

  const Traits& traits() const override { return traits_; }
  Starter prepare(Start how) override;

 private:
  std::shared_ptr<PeerRunFolder> make_run_folder(const Path& disk) const;

  Peer peer_;
  Traits traits_;
  PeerParts parts_;
  // Holds the template, and the guests' run folders.
  PeerRunFolder base_;
};

}  // namespace hutch::bench
