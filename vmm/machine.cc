#include "vmm/machine.h"

#include <pthread.h>

#include "vmm/x86/cpuid.h"
#include "vmm/x86/linux.h"
#include "vmm/x86/long_mode.h"
#include "vmm/x86/msrs.h"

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

GuestMemory lay_out_around_hole(LayeredMemory& ram) {
  const MutableBytes all = ram.bytes();
  const size_t low_size = std::min(all.size(), to_number(kHoleStart));
  std::vector<GuestMemory::Region> regions{{GuestAddress{0}, all.first(low_size)}};
  if (low_size < all.size()) {
    regions.push_back({kHoleEnd, all.subspan(low_size)});
  }
  return GuestMemory(std::move(regions), [&ram](MutableBytes pages) { ram.discard(pages); });
}

WorkingSet working_set_of(const MachineSpec& spec) {
  if (spec.restore && spec.restore->working_set) {
    return read_working_set(spec.restore->working_set.get());
  }
  return {};
}

}  // namespace

Machine::Machine(const HostFiles& host, MachineSpec spec, std::function<void(Bytes)> console,
                 std::function<void(bool is_stalled)> on_stall)
    : host_(host),
      ram_(map_ram(spec)),
      memory_(lay_out_around_hole(ram_)),
      prefaulter_(memory_, working_set_of(spec)),
      vm_(host.kvm, memory_),
      board_(loop_, vm_, memory_, spec,
             {.console = std::move(console),
              .on_halt = std::bind_front(&Machine::halt, this),
              .on_stall = std::move(on_stall)}) {
  if (spec.boot) {
    boot(*spec.boot, spec.vcpu_count);
  } else if (spec.restore) {
    const MachineState state = read_machine_state(spec.restore->state.get());
    if (state.vcpus.size() != spec.vcpu_count || state.memory_size != spec.memory_size) {
      fail(ErrorCode::kMalformedData, "the saved state is of a machine of another shape");
    }
    restore(state);
  }
  vcpu_threads_.emplace(vcpus_, board_, std::bind_front(&Machine::halt, this));
  device_thread_ = std::jthread([this] { run_devices(); });
}

Machine::~Machine() {
  // A vCPU may be waiting for the devices' thread, so that one ends last.
  vcpu_threads_.reset();
  loop_.stop();
}

void Machine::create_vcpus(uint32_t count) {
  if (!includes_performance_counters(msrs_)) {
    vm_.disable_performance_counters();
  }
  vcpus_.reserve(count);
  for (uint32_t index = 0; index < count; ++index) {
    vcpus_.emplace_back(host_.kvm, vm_, index, with_topology(cpuid_, index, count));
  }
}

void Machine::boot(const BootSpec& spec, uint32_t vcpu_count) {
  cpuid_ = guest_cpuid(host_.kvm.supported_cpuid(), spec.cpu_level);
  msrs_ = msrs_of_new_guest(cpuid_);
  create_vcpus(vcpu_count);
  tsc_kilohertz_ = tsc_kilohertz(vcpus_.front());

  const GuestAddress entry = load_linux(spec, vcpus_.size(), memory_);
  for (const Vcpu& vcpu : vcpus_) {
    set_up_as_firmware(vcpu);
  }
  enter_long_mode(vcpus_.front(), entry, memory_);
}

void Machine::restore(const MachineState& state) {
  cpuid_ = state.cpuid_table();
  require_features(cpuid_, host_.kvm.supported_cpuid());
  for (const Msr& msr : msrs_to_restore(state.vcpus.front().msrs, cpuid_)) {
    msrs_.push_back(msr.index);
  }

  create_vcpus(state.vcpus.size());
  const uint32_t count = vcpus_.size();
  if (prefaulter_.has_work() && vm_.capability(kCanPreFaultMemory) != 0) {
    vcpus_.emplace_back(host_.kvm, vm_, count, with_topology(cpuid_, 0, count));
  }
  // A spare vCPU too, since KVM keeps a stable clock only while all agree on the TSC.
  restore_tsc(vm_, vcpus_, state.tsc);
  tsc_kilohertz_ = state.tsc.kilohertz;
  tsc_drifts_ = vmm::tsc_drifts(tsc_kilohertz_, tsc_kilohertz(vcpus_.front()));
  std::optional<Vcpu> spare;
  if (vcpus_.size() > count) {
    spare = std::move(vcpus_.back());
    vcpus_.pop_back();
  }
  prefaulter_.proceed(std::move(spare));

  for (size_t index = 0; index < vcpus_.size(); ++index) {
    restore_vcpu(vm_, vcpus_[index], state.vcpus[index], cpuid_);
  }
  // The vCPUs, then the interrupt controllers, then the devices: each may interrupt those before
  // it.
  vm_.restore(state.vm);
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
  loop_.call([this] { board_.resume(); });
  vcpu_threads_->thaw();
  frozen_ = false;
}

void Machine::freeze() {
  frozen_ = true;
  vcpu_threads_->freeze();
  prefaulter_.give_up();
  for (const Vcpu& vcpu : vcpus_) {
    // Keeps the guest's watchdogs from taking the gap for a hang. It fails if there is no kvmclock.
    ::ioctl(vcpu.fd(), KVM_KVMCLOCK_CTRL, 0);
  }
  loop_.call([this] { board_.quiesce(); });
}

std::string Machine::save_state() {
  require_frozen();
  MachineState state{.memory_size = ram_.bytes().size()};
  for (const kvm_cpuid_entry2& entry : cpuid_) {
    state.cpuid.push_back({entry});
  }
  for (const Vcpu& vcpu : vcpus_) {
    state.vcpus.push_back(save_vcpu(vm_, vcpu, msrs_));
  }
  state.tsc = {.kilohertz = tsc_kilohertz_, .value = read_tsc(vcpus_.front())};
  state.vm = vm_.save();

  Encoder devices;
  loop_.call([&] { board_.save(devices); });
  state.devices = devices.take();
  return encode_machine_state(state);
}

void Machine::save_memory(LayerWriter& writer) {
  require_frozen();
  ram_.save_changes(host_.pagemap, writer);
}

void Machine::rebase(RebaseSpec spec) {
  require_frozen();
  LayerStack memory(std::move(spec.memory_layers));
  LayerStack disk(std::move(spec.disk_layers));
  loop_.call([&] {
    board_.rebase_root_disk(std::move(disk), std::move(spec.scratch));
    ram_.rebase(std::move(memory));
  });
}

std::string Machine::record_working_set() {
  return encode_working_set(recorder_.record(host_.pagemap, memory_));
}

void Machine::sync_at_next_flush(std::span<const Fd> files) {
  loop_.call([&] {
    for (const Fd& file : files) {
      board_.sync_at_next_flush(file);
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
