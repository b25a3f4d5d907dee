#include "service/emulator/qemu.h"

#include <sched.h>
#include <x86intrin.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"
#include "service/emulator/real_network.h"

namespace hutch::emulator {
namespace {

// QEMU's emulation scales little beyond this, and each CPU adds to the boot.
constexpr int kMaxCpus = 16;

// Whenever any CPU restores its FPU, QEMU rewrites a word of CPU 0's with no lock: see
// cpu_clear_ignne() in its target/i386/tcg/system/fpu_helper.c. That word also says whether nested
// paging is on, so guests that run on CPU 0 triple-fault now and then. So CPU 0 is an extra
// one, which isolcpus=0 keeps idle.
constexpr int kIdleCpus = 1;

int cpu_count() {
  cpu_set_t usable;
  check(::sched_getaffinity(0, sizeof usable, &usable), "count the CPUs");
  return kIdleCpus + std::min(CPU_COUNT(&usable), kMaxCpus);
}

uint64_t memory_size() {
  if (const char* const setting = std::getenv("HUTCH_EMULATED_MEMORY")) {
    try {
      return parse_size(setting);
    } catch (const Error& error) {
      fail(error.code(), "HUTCH_EMULATED_MEMORY: {}", error.what());
    }
  }
  return static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE) / 2;
}

struct ClockReading {
  Clock::time_point time;
  uint64_t ticks = 0;
};

// Of several tries, the one in which this thread was least interrupted.
ClockReading read_clocks() {
  ClockReading best;
  uint64_t best_spread = UINT64_MAX;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const ClockReading reading{.time = Clock::now(), .ticks = __rdtsc()};
    const uint64_t spread = (Clock::now() - reading.time).count();
    if (spread < best_spread) {
      best = reading;
      best_spread = spread;
    }
  }
  return best;
}

// The emulated TSC is the real one. Linux's own calibration fails on a busy machine, and KVM's
// guests then get no usable clock.
uint64_t measure_tsc_khz() {
  const ClockReading first = read_clocks();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const ClockReading second = read_clocks();
  const std::chrono::duration<double, std::milli> elapsed = second.time - first.time;
  return static_cast<uint64_t>(static_cast<double>(second.ticks - first.ticks) / elapsed.count());
}

std::string kernel_command_line() {
  return fmt::format(
      "console=ttyS0 quiet panic=-1 oops=panic reboot=triple isolcpus=0 "
      "tsc=reliable tsc_early_khz={} no_timer_check nowatchdog "
      // The emulator is no security boundary.
      "mitigations=off init_on_alloc=0 rodata=off lsm=landlock,yama audit=0 "
      // Self-tests and probes that take seconds when emulated.
      "noreplace-smp swiotlb=noforce pci=lastbus=0 cryptomgr.notests initcall_blacklist="
      "jent_mod_init,init_encrypted,load_system_certificate_list,crypto_kdf108_init,"
      "bpf_tcp_ca_kfunc_init,trace_eval_init",
      measure_tsc_khz());
}

// In an option's value, a comma is written twice.
std::string escape(std::string_view value) {
  std::string escaped;
  for (const char character : value) {
    escaped.append(character == ',' ? 2 : 1, character);
  }
  return escaped;
}

std::string disk_path() {
  return fmt::format("/proc/self/fd/{}", kQemuDiskFd);
}

class CommandLine {
 public:
  void add(std::initializer_list<std::string> words) { words_.insert(words_.end(), words); }

  void add_program(const std::vector<std::string>& words) {
    words_.insert(words_.end(), words.begin(), words.end());
  }

  // Read by init.sh.
  void add_setting(std::string_view name, std::string_view value) {
    add({"-fw_cfg", fmt::format("name=opt/hutch/{},string={}", name, escape(value))});
  }

  void add_share(size_t index, const Path& folder) {
    const std::string tag = fmt::format("share{:02}", index);
    add({"-fsdev",
         fmt::format("local,id={},path={},readonly=on,security_model=none,multidevs=remap", tag,
                     escape(folder.native()))});
    add({"-device", fmt::format("virtio-9p-pci,fsdev={0},mount_tag={0}", tag)});
    add_setting(tag, folder.native());
  }

  std::vector<std::string> take() { return std::move(words_); }

 private:
  std::vector<std::string> words_;
};

// The shares hold QEMU's own program, libraries and firmware too.
void add_confinement(CommandLine& line, const QemuMachine& machine) {
  line.add({machine.relay, "confine", "--write", disk_path()});
  line.add({"--read", machine.kernel / "vmlinux", "--read", machine.kernel / "initramfs"});
  for (const Path& share : machine.shares) {
    line.add({"--read", share});
  }
  if (machine.network) {
    line.add({"--network"});
    if (const Path settings = resolver_settings(); !settings.empty()) {
      line.add({"--read", settings});
    }
  }
  line.add({"--"});
}

}  // namespace

std::vector<std::string> bundled_program(const Path& emulator, std::string_view name) {
  return {emulator / "lib/ld-linux-x86-64.so.2", "--library-path", emulator / "lib",
          emulator / name};
}

std::vector<std::string> qemu_command_line(const QemuMachine& machine) {
  const Path& emulator = machine.emulator;
  CommandLine line;
  // The kernel kills QEMU when the thread that started it ends, however that ends.
  line.add_program(bundled_program(emulator, "setpriv"));
  line.add({"--pdeathsig", "KILL"});
  if (!machine.unconfined) {
    add_confinement(line, machine);
  }
  line.add_program(bundled_program(emulator, "qemu-system-x86_64"));
  line.add({"-L", emulator / "firmware", "-bios", "qboot.rom"});
  line.add(
      {"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio"});
  line.add({"-machine", "q35,smm=off,sata=off,smbus=off,i8042=off,vmport=off"});
  // The `max` model is an AMD CPU with SVM and nested paging. It is told not to claim fast
  // string instructions, which QEMU carries out a byte at a time.
  line.add({"-accel", "tcg,thread=multi"});
  line.add({"-cpu", "max,la57=off,erms=off,fsrm=off,fzrm=off,fsrs=off,fsrc=off"});
  line.add({"-smp", std::to_string(cpu_count()), "-m", std::to_string(memory_size() / kMiB)});
  line.add({"-kernel", machine.kernel / "vmlinux", "-initrd", machine.kernel / "initramfs"});
  line.add({"-append", kernel_command_line() + " " + machine.kernel_arguments});

  line.add({"-drive", fmt::format("file={},format=raw,if=virtio,discard=unmap,"
                                  "file.locking=off,werror=stop,cache={}",
                                  disk_path(), machine.durable_disk ? "writeback" : "unsafe")});
  line.add({"-chardev", fmt::format("socket,id=monitor,fd={}", kQemuMonitorFd)});
  line.add({"-mon", "chardev=monitor,mode=control"});
  line.add({"-chardev", fmt::format("socket,id=link,fd={}", kQemuLinkFd)});
  line.add({"-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=link"});
  if (machine.network) {
    line.add({"-netdev", "user,id=out,ipv6=off", "-device", "virtio-net-pci,netdev=out,romfile="});
  }
  line.add_setting("network", machine.network ? "yes" : "no");
  line.add_setting("relay", machine.relay.native());
  for (size_t index = 0; index < machine.shares.size(); ++index) {
    line.add_share(index, machine.shares[index]);
  }
  return line.take();
}

}  // namespace hutch::emulator
