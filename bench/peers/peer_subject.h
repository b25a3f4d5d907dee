#pragma once

#include "bench/peers/peer.h"
#include "bench/subject.h"
#include "hutch/assets.h"

namespace hutch::bench {

// Another monitor, with Hutch's kernel, image, shape and agent. It takes root.
class PeerSubject : public Subject {
 public:
  // Makes its template. It keeps its files in `home`, so that they are on the same disk as Hutch's.
  PeerSubject(Peer peer, const Assets& assets, const Shape& shape, const Path& home);

  const Traits& traits() const override { return traits_; }
  Starter prepare(Start how) override;

 private:
  std::shared_ptr<PeerRunFolder> make_berth(const Path& disk) const;

  Peer peer_;
  Traits traits_;
  PeerParts parts_;
  // Holds the template, and the other berths.
  PeerRunFolder base_;
};

}  // namespace hutch::bench
