#include "vmm/machine.h"

#include <pthread.h>

namespace hutch::vmm {
namespace {

LayeredMemory map_ram(MachineSpec& spec) {
  if (spec.vcpu_count < 1 || spec.vcpu_count > kMaxVcpus) {
    fail(ErrorCode::kInvalidArgument, "a machine has 1 to {} vCPUs", kMaxVcpus);
  }
  if (spec.memory_size < 2 * kMiB || spec.memory_size % kMiB != 0) {
    fail(ErrorCode::kInvalidArgument, "a machine's memory is 2 or more whole mebibytes");
  }
  if (spec.boot.has_value() == spec.restore.has_value()) {
    fail(ErrorCode::kInvalidArgument, "a machine either boots a kernel or restores a snapshot");
  }
  return {spec.memory_size,
          spec.restore ? LayerStack(std::move(spec.restore->memory_layers)) : LayerStack()};
}

std::optional<MachineState> saved_state_of(const MachineSpec& spec) {
  if (!spec.restore) {
    return std::nullopt;
  }
  MachineState state = read_machine_state(spec.restore->state.get());
  if (state.vcpu_count() != spec.vcpu_count || state.memory_size != spec.memory_size) {
    fail(ErrorCode::kMalformedData, "the saved state is of a machine of another shape");
  }
  return state;
}

}  // namespace

Machine::Machine(const HostFiles& host, MachineSpec spec, std::function<void(Bytes)> console,
                 std::function<void(bool is_stalled)> on_stall)
    : Machine(host, spec, saved_state_of(spec), std::move(console), std::move(on_stall)) {}

Machine::Machine(const HostFiles& host, MachineSpec& spec, const std::optional<MachineState>& saved,
                 std::function<void(Bytes)> console, std::function<void(bool is_stalled)> on_stall)
    : host_(host),
      ram_(map_ram(spec)),
      image_(spec, saved),
      memory_(ram_regions(ram_.bytes()), std::bind_front(&LayeredMemory::discard, &ram_),
              image_.rom()),
      no_fault_around_(
          spec.working_set_use.recording == Recording::kNone ? Fd() : stop_fault_around(memory_)),
      prefaulter_(memory_, prepare_ram_for(spec)),
      vm_(host.kvm, memory_),
      arch_(host.kvm, vm_),
      board_(loop_, vm_, memory_, spec,
             {.console = std::move(console),
              .on_halt = std::bind_front(&Machine::halt, this),
              .on_stall = std::move(on_stall)}) {
  if (spec.boot) {
    vcpus_ = arch_.boot(spec, memory_);
  } else if (saved) {
    restore(*saved);
  }
  vcpu_threads_.emplace(vcpus_, board_, std::bind_front(&Machine::halt, this));
  device_thread_ = std::jthread([this] { run_devices(); });
}

Machine::~Machine() {
  // End the vCPU threads first, because one may be waiting for the devices' thread.
  vcpu_threads_.reset();
  loop_.stop();
}

// A few written pages would otherwise cost a huge page each, to zero and to hold.
WorkingSet Machine::prepare_ram_for(const MachineSpec& spec) {
  if (spec.working_set_use.recording == Recording::kRehearsal) {
    ram_.use_small_pages(ram_.bytes());
  }
  if (!spec.restore || !spec.restore->working_set) {
    return {};
  }
  WorkingSet working_set = read_working_set(spec.restore->working_set.get());
  if (spec.working_set_use.is_inherited) {
    drop_last_writes(working_set);
  }
  for (const TouchedRun& run : working_set) {
    const std::optional<MutableBytes> pages = memory_.slice(run.start, run.size);
    if (run.written && pages && run.size < LayeredMemory::kHugePageSize) {
      ram_.use_small_pages(*pages);
    }
  }
  return working_set;
}

void Machine::restore(const MachineState& state) {
  vcpus_ = arch_.create_vcpus_for(state);
  if (prefaulter_.has_work() && vm_.capability(kCanPreFaultMemory) != 0) {
    vcpus_.push_back(arch_.create_spare_vcpu(state));
  }
  arch_.restore_cpu_clock(state, vcpus_);
  std::optional<Vcpu> spare;
  if (vcpus_.size() > state.vcpu_count()) {
    spare = std::move(vcpus_.back());
    vcpus_.pop_back();
  }
  prefaulter_.proceed(std::move(spare));

  // The devices come last. A restored device may raise its interrupt at once, and restoring the
  // interrupt controllers or the vCPUs after that would erase the interrupt.
  arch_.restore(state, vcpus_);
  Decoder devices(to_bytes(state.devices));
  board_.restore(devices);
  devices.expect_end();
}

void Machine::run_devices() {
  ::pthread_setname_np(::pthread_self(), "devices");
  // After a failure the loop goes on, since vCPUs and freeze() wait for it.
  while (true) {
    try {
      loop_.run();
      return;
    } catch (const std::exception& error) {
      halt(fmt::format("a device failed: {}", error.what()));
    }
  }
}

void Machine::thaw() {
  if (!frozen_) {
    return;
  }
  loop_.call([this] { board_.resume(); });
  vcpu_threads_->thaw();
  frozen_ = false;
}

void Machine::freeze() {
  frozen_ = true;
  vcpu_threads_->freeze();
  prefaulter_.give_up();
  Arch::tell_guest_of_pause(vcpus_);
  loop_.call([this] { board_.quiesce(); });
}

std::string Machine::save_state() {
  require_frozen();
  ArchState arch = arch_.save(vcpus_);
  Encoder devices;
  loop_.call([&] { board_.save(devices); });
  return encode_machine_state(
      {std::move(arch), ram_.bytes().size(), devices.take(), !memory_.rom().bytes.empty()});
}

MemoryChanges Machine::memory_changes() const {
  require_frozen();
  return ram_.changes(host_.pagemap);
}

void Machine::seal_root_disk(Fd next_scratch) {
  require_frozen();
  loop_.call([&] { board_.root_disk().seal(std::move(next_scratch)); });
}

void Machine::rebase(RebaseSpec spec) {
  LayerStack memory(std::move(spec.memory_layers));
  LayerStack disk(std::move(spec.disk_layers));
  loop_.call([&] {
    board_.root_disk().rebase(std::move(disk));
    ram_.rebase(std::move(memory));
  });
}

std::string Machine::record_working_set() {
  recorded_ =
      extend_working_set(recorded_.value_or(prefaulter_.working_set()), host_.pagemap, memory_);
  return encode_working_set(*recorded_);
}

void Machine::sync_at_next_flush(std::span<const Fd> files) {
  loop_.call([&] {
    for (const Fd& file : files) {
      board_.root_disk().sync_at_next_flush(file);
    }
  });
}

void Machine::plug_disk(FileDiskSpec disk) {
  loop_.call([&] { board_.plug_disk(std::move(disk)); });
}

void Machine::attach_tap(Fd tap) {
  loop_.call([&] { board_.attach_tap(std::move(tap)); });
}

void Machine::halt(const std::string& reason) {
  const std::lock_guard lock(halt_mutex_);
  if (halt_reason_.empty()) {
    halt_reason_ = reason;
  }
  halted_.signal();
}

std::string Machine::halt_reason() {
  const std::lock_guard lock(halt_mutex_);
  return halt_reason_;
}

void Machine::require_frozen() const {
  if (!frozen_) {
    fail(ErrorCode::kConflict, "the machine must be frozen first");
  }
}

}  // namespace hutch::vmm
