#pragma once

#include <string>
#include <vector>

namespace hutch::agent {

// The root certificates that the supervisor adds to the image's own: the gateway's, and those of
// --ca-roots.
class TrustedRoots {
 public:
  // Finds the roots that an earlier boot left on the disk. `host_roots` stand in for the usual
  // roots in an image that has none.
  explicit TrustedRoots(std::string host_roots);

  // Replaces the added roots. Does nothing if they are the same as before.
  void set_roots(const std::string& pem);

  // KEY=VALUE entries for programs that have their own list of roots, such as pip and Node.js.
  std::vector<std::string> environment() const;

 private:
  std::string host_roots_;
  std::string roots_;
};

}  // namespace hutch::agent
