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

  // One template is listed from its first step until the end of this object's life.
  class Report {
   public:
    Report(TemplateProgress& progress, Shape shape)
        : progress_(progress), shape_(std::move(shape)) {}
    Report(const Report&) = delete;
    Report& operator=(const Report&) = delete;
    ~Report();

    // `step` is a literal.
    void begin(std::string_view step);

   private:
    TemplateProgress& progress_;
    Shape shape_;
    std::optional<std::list<Entry>::iterator> entry_;
  };

  std::vector<Entry> entries() const;

 private:
  mutable std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace hutch
