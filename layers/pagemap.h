#pragma once

#include <functional>

#include "base/bytes.h"
#include "hutch/fd.h"

namespace hutch {

// Reads /proc/self/pagemap, to tell which pages a vCPU, a device or the kernel has touched.
class Pagemap {
 public:
  enum class Method {
    // PAGEMAP_SCAN where the kernel has it (Linux 6.7). Its cost follows the pages in use.
    kBest,
    // Reads one entry for every page of the range.
    kReadEntries,
  };
  enum class Kind {
    // Pages that no file backs. They include every page that was written.
    kPrivate,
    // kPrivate without the shared zero page, where the kernel can tell. This leaves out pages that
    // were only read, but also some that were written: see LayeredMemory::changes().
    kAllocated,
    // Pages that are mapped. On a read of a file's page, the kernel maps its neighbours too.
    kPresent,
  };
  using Visitor = std::function<void(Bytes pages)>;

  // PAGEMAP_SCAN, which Debian 12's headers are too old to declare.
  static constexpr unsigned long kScanRequest = 0xc0606610;

  explicit Pagemap(Method method = Method::kBest);

  // Visits the runs of such pages in rising order.
  void visit(Kind kind, Bytes range, const Visitor& visitor) const;

 private:
  void scan(Kind kind, Bytes range, const Visitor& visitor) const;
  void read_entries(Kind kind, Bytes range, const Visitor& visitor) const;

  Fd file_;
  bool can_scan_;
};

}  // namespace hutch
