#include "sandbox/lifecycle/templates.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "base/codec.h"
#include "base/fail.h"
#include "base/file_lock.h"
#include "base/text.h"
#include "sandbox/home_impl.h"
#include "sandbox/images.h"
#include "sandbox/lifecycle/template_eviction.h"
#include "sandbox/lifecycle/warm_up.h"
#include "sandbox/monitor/launcher.h"
#include "sandbox/prerequisites.h"
#include "vmm/x86/cpu_class.h"
#include "vmm/x86/cpuid.h"
#include "vmm/x86/layout.h"

namespace hutch {

std::string describe_offered_cpu(uint8_t cpu_level, Background* background) {
  require_kvm();
  const vmm::Kvm kvm;
  auto vm = std::make_shared<Fd>();
  const uint32_t kilohertz = vmm::fixed_tsc_kilohertz(kvm, *vm);
  if (background != nullptr && *vm) {
    background->run_after({}, [vm = std::move(vm)] { vm->reset(); });
  }
  return vmm::cpu_class(vmm::guest_cpuid(supported_cpuid(kvm), cpu_level), kilohertz);
}

// A build keeps a CPU or two busy.
Templates::Templates(Home& home, Store& store)
    : home_(home),
      importer_(store),
      builds_(std::max(2U, std::thread::hardware_concurrency() / 2)) {}

StoredFile Templates::blank_disk() {
  return importer_.import_disk(home_.options().assets.blank_disk);
}

Manifest Templates::blank(const Manifest& request, Importer::Check check,
                          const std::stop_token& stop) {
  Importer importer(home_.impl().store(), stop);
  Manifest manifest = request.layers_only();
  if (!request.has_catalog_image()) {
    const Path image = home_.options().assets.image(request.shape.image);
    TemplateProgress::Report report(progress_, request.shape);
    manifest.image =
        importer.import_image(image, check, [&] { report.begin("copying the image"); });
    manifest.shape.image = image.stem();
  }
  manifest.disk = {importer.import_disk(home_.options().assets.blank_disk, check)};
  return manifest;
}

Manifest Templates::inputs_of(const Manifest& request, Importer::Check check,
                              const std::stop_token& stop) {
  Manifest inputs = blank(request, check, stop);
  // A disk can grow after the restore but not shrink, so templates need only two disk sizes.
  const uint64_t usual_disk = Shape().disk;
  inputs.shape.disk = request.shape.disk >= usual_disk ? usual_disk : kMinDisk;
  return inputs;
}

RunFolder Templates::folder_of(const Manifest& inputs) {
  const Assets& assets = home_.options().assets;
  std::vector<std::string> layers;
  std::ranges::transform(inputs.image_layers, std::back_inserter(layers), &StoredFile::name);
  const std::string machine =
      encode(inputs.image.name, layers, inputs.disk.front().hash, importer_.hash(assets.kernel),
             importer_.hash(assets.agent), vmm::kLayoutVersion, inputs.shape.cpus,
             inputs.shape.memory, inputs.shape.disk);

  const std::lock_guard lock(mutex_);
  if (cpu_class_.empty()) {
    cpu_class_ =
        describe_offered_cpu(home_.options().cpu_level, &home_.impl().launcher().background());
  }
  return RunFolder(
      home_.impl().store().path_of(Store::Kind::kTemplate, hash_of(machine + cpu_class_)));
}

void Templates::forget(const Manifest& request) {
  remove_file(folder_for(request).manifest());
}

Manifest Templates::get(const Manifest& request, Importer::Check check,
                        const std::stop_token& stop) {
  const Manifest inputs = inputs_of(request, check, stop);
  const RunFolder folder = folder_of(inputs);
  std::optional<Manifest> found = find(folder, check);
  if (!found) {
    make_private_directories(folder.path());
    const FileLock lock(folder.path(), LOCK_EX, stop);
    found = find(folder, check);
    if (!found) {
      found = make(folder, inputs, stop);
    }
  }
  found->shape = inputs.shape;
  found->shape.disk = request.shape.disk;
  found->image = inputs.image;
  found->image_layers = inputs.image_layers;
  return *found;
}

bool Templates::prepare(const Shape& shape, const std::string& scope, const std::string& tenant,
                        const std::function<void()>& before_making, const std::stop_token& stop) {
  const Store& store = home_.impl().store();
  const RunFolder folder = [&] {
    const FileLock hold = store.hold();
    return folder_of(inputs_of(request_for(home_, scope, shape), Importer::Check::kExists));
  }();
  if (file_exists(folder.manifest())) {
    return false;
  }
  before_making();
  const FairSemaphore::Turn turn = builds_.wait(tenant, stop);
  if (file_exists(folder.manifest())) {
    return false;
  }
  charge_template(folder, tenant);
  const FileLock hold = store.hold();
  get(request_for(home_, scope, shape), Importer::Check::kExists);
  return true;
}

std::optional<Manifest> Templates::find(const RunFolder& folder, Importer::Check check) const {
  try {
    Manifest manifest = read_manifest(folder.manifest());
    if (check == Importer::Check::kWhole) {
      for (const StoredFile* file : manifest.files()) {
        home_.impl().store().open(*file);
      }
    }
    ::utimensat(AT_FDCWD, folder.path().c_str(), nullptr, 0);
    return manifest;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kSnapshotDamaged) {
      home_.options().log(LogLevel::kWarning, "template_damaged", {{"error", error.what()}});
    } else if (error.code() != ErrorCode::kFileNotFound) {
      throw;
    }
    return std::nullopt;
  }
}

Manifest Templates::make(const RunFolder& folder, const Manifest& inputs,
                         const std::stop_token& stop) try {
  home_.options().log(LogLevel::kInfo, "making_template",
                      {{"image", inputs.shape.image},
                       {"cpus", std::to_string(inputs.shape.cpus)},
                       {"memory", format_size(inputs.shape.memory)}});
  TemplateProgress::Report report(progress_, inputs.shape);
  report.begin("booting Linux and warming it up");
  Manifest saved = boot_and_warm_up(home_, folder, inputs, stop);
  report.begin("recording what a first command needs");
  saved.machine->working_set = record_working_set(home_, folder, saved, stop);
  for (StoredFile* file : saved.files()) {
    file->shared = true;
  }
  home_.impl().store().keep(format_manifest(saved));
  write_manifest(folder.manifest(), saved, Durability::kSynced);
  folder.tidy(std::nullopt);
  home_.impl().note_garbage();  // Others may have to make room.
  return saved;
} catch (const Error&) {
  folder.tidy(std::nullopt);
  home_.impl().note_garbage();
  throw;
}

}  // namespace hutch
