#pragma once

#include <string>
#include <vector>

namespace hutch::agent {

// The certificate authorities that the owner has added to the image's own.
class Trust {
 public:
  // Finds those that an earlier boot left on the disk.
  Trust();

  // Replaces them. With the same ones as before, it does nothing.
  void set_roots(const std::string& pem);

  // KEY=VALUE entries, for the programs that bring a list of their own.
  std::vector<std::string> environment() const;

 private:
  std::string roots_;
};

}  // namespace hutch::agent
