#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "hutch/shape.h"

namespace hutch {

// The templates that this process is making, so that a client can show why its create takes long.
// Safe from many threads.
class TemplateProgress {
 public:
  struct Entry {
    Shape shape;
    // For example "booting Linux".
    std::string_view step;
  };

  // Lists one template from the first begin() until this object is destroyed.
  class Report {
   public:
    Report(TemplateProgress& progress, Shape shape)
        : progress_(progress), shape_(std::move(shape)) {}
    Report(const Report&) = delete;
    Report& operator=(const Report&) = delete;
    ~Report();

    // `step` is not copied, so pass a string literal.
    void begin(std::string_view step);

   private:
    TemplateProgress& progress_;
    Shape shape_;
    std::optional<std::list<Entry>::iterator> entry_;
  };

  std::vector<Entry> entries() const;

 private:
  // Guards `entries_`. No other lock is taken under it.
  mutable std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace hutch
