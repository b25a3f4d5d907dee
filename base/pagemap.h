#pragma once

#include <functional>

#include "base/bytes.h"
#include "base/fd.h"

namespace hutch {

// Tells which pages of this process have become private: those that were written, by whatever
// means, and so no longer show a file or the zero page.
class Pagemap {
 public:
  enum class Method {
    // PAGEMAP_SCAN where the kernel has it (6.7), whose time follows the pages in use.
    kBest,
    // Reads one entry for every page of the range.
    kReadEntries,
  };
  using Visitor = std::function<void(Bytes pages)>;

  // PAGEMAP_SCAN, which Debian 12's headers are too old to declare.
  static constexpr unsigned long kScanRequest = 0xc0606610;

  explicit Pagemap(Method method = Method::kBest);

  // Visits the runs of private pages in rising order. Some may not have been written.
  void visit_private(Bytes range, const Visitor& visit) const;

 private:
  void scan(Bytes range, const Visitor& visit) const;
  void read_entries(Bytes range, const Visitor& visit) const;

  Fd file_;
  bool can_scan_;
};

}  // namespace hutch
