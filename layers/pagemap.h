#pragma once

#include <functional>

#include "base/bytes.h"
#include "hutch/fd.h"

namespace hutch {

// Tells which pages this process has touched, by whatever means.
class Pagemap {
 public:
  enum class Method {
    // PAGEMAP_SCAN where the kernel has it (6.7), whose time follows the pages in use.
    kBest,
    // Reads one entry for every page of the range.
    kReadEntries,
  };
  enum class Kind {
    // Those that show no file. That is all that were written, and more.
    kPrivate,
    // The same without the shared zero page, where the kernel can tell. That leaves out those that
    // were only read, but also some that were written: see LayeredMemory::save_changes().
    kAllocated,
    // Those that are mapped. The kernel maps a file's neighbouring pages with each that is read.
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
