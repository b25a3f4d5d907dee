#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "base/fair_semaphore.h"
#include "hutch/home.h"
#include "sandbox/lifecycle/template_progress.h"
#include "sandbox/store/importer.h"
#include "sandbox/store/run_folder.h"

namespace hutch {

class Background;

// A string that is equal on all hosts that offer guests the same CPU at this level. With a
// `background`, the slow part of cleaning up is left to that.
std::string describe_offered_cpu(uint8_t cpu_level, Background* background = nullptr);

// Machines that were booted once, warmed up and saved, for every create to restore. A `request`
// is from request_for(): a shape, whose image is an asset unless the request has its files.
class Templates {
 public:
  Templates(Home& home, Store& store);

  // The template for a shape. The first call makes it, while other calls, in any process, wait on
  // the flock of the template's folder. A damaged template is made again, unless `check` leaves the
  // damage for a start to find. Hold the store.
  Manifest get(const Manifest& request, Importer::Check check = Importer::Check::kWhole,
               const std::stop_token& stop = {});

  // Makes the template ahead of a get(), unless it exists, and returns whether it did. Only a few
  // are made at a time, and tenants take turns. `stop` ends only the wait for a turn.
  bool prepare(const Shape& shape, const std::string& scope, const std::string& tenant,
               const std::function<void()>& before_making, const std::stop_token& stop);

  // Where the template for a shape is, or will be. Its name is the template's key. Hold the store.
  RunFolder folder_for(const Manifest& request) {
    return folder_of(inputs_of(request, Importer::Check::kWhole));
  }
  // Makes the next get() build the template again.
  void forget(const Manifest& request);

  // The image and an empty disk, with no machine. Hold the store.
  Manifest blank(const Manifest& request, Importer::Check check = Importer::Check::kWhole,
                 const std::stop_token& stop = {});
  StoredFile blank_disk();

  const TemplateProgress& progress() const { return progress_; }

 private:
  Manifest inputs_of(const Manifest& request, Importer::Check check,
                     const std::stop_token& stop = {});
  RunFolder folder_of(const Manifest& inputs);
  std::optional<Manifest> find(const RunFolder& folder, Importer::Check check) const;
  Manifest make(const RunFolder& folder, const Manifest& inputs, const std::stop_token& stop);

  Home& home_;
  Importer importer_;
  TemplateProgress progress_;
  FairSemaphore builds_;
  // Guards `cpu_class_`, which is read from KVM at its first use.
  std::mutex mutex_;
  std::string cpu_class_;
};

}  // namespace hutch
