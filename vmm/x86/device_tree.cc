#include "vmm/x86/device_tree.h"

#include <libfdt.h>

#include <initializer_list>
#include <vector>

#include "base/fail.h"
#include "vmm/x86/layout.h"

// arch/x86/kernel/devicetree.c says what x86 Linux reads of a tree.

namespace hutch::vmm {
namespace {

constexpr uint32_t kIoApicHandle = 1;

// An index into the kernel's of_ioapic_type[].
constexpr uint32_t kRisingEdge = 3;

class TreeWriter {
 public:
  TreeWriter() {
    verify(fdt_create(tree(), static_cast<int>(buffer_.size())));
    verify(fdt_finish_reservemap(tree()));
  }

  void begin(const std::string& name) { verify(fdt_begin_node(tree(), name.c_str())); }
  void end() { verify(fdt_end_node(tree())); }

  void begin_device(std::string_view name, const std::string& compatible, GuestAddress start,
                    uint64_t size) {
    const auto high = [](uint64_t number) { return static_cast<uint32_t>(number >> 32); };
    begin(fmt::format("{}@{:x}", name, to_number(start)));
    text("compatible", compatible);
    cells("reg", {high(to_number(start)), static_cast<uint32_t>(start), high(size),
                  static_cast<uint32_t>(size)});
  }

  void text(const char* name, const std::string& value) {
    verify(fdt_property(tree(), name, value.c_str(), static_cast<int>(value.size() + 1)));
  }

  void cells(const char* name, std::initializer_list<uint32_t> values) {
    std::vector<fdt32_t> cells;
    for (const uint32_t value : values) {
      cells.push_back(cpu_to_fdt32(value));
    }
    verify(fdt_property(tree(), name, cells.data(), static_cast<int>(cells.size() * 4)));
  }

  void flag(const char* name) { verify(fdt_property(tree(), name, "", 0)); }

  std::string finish() {
    verify(fdt_finish(tree()));
    return buffer_.substr(0, fdt_totalsize(tree()));
  }

 private:
  static void verify(int result) {
    if (result < 0) {
      fail(ErrorCode::kInternal, "cannot write the device tree: {}", fdt_strerror(result));
    }
  }

  void* tree() { return buffer_.data(); }

  std::string buffer_ = std::string(16 * kKiB, '\0');
};

void add_cpus(TreeWriter& tree, uint32_t count) {
  tree.begin("cpus");
  tree.cells("#address-cells", {1});
  tree.cells("#size-cells", {0});
  for (uint32_t apic_id = 0; apic_id < count; ++apic_id) {
    tree.begin(fmt::format("cpu@{:x}", apic_id));
    tree.text("device_type", "cpu");
    tree.cells("reg", {apic_id});
    tree.end();
  }
  tree.end();
}

void add_interrupt_controllers(TreeWriter& tree) {
  tree.begin_device("interrupt-controller", "intel,ce4100-lapic", kLocalApic, kPageSize);
  tree.flag("interrupt-controller");
  tree.cells("#interrupt-cells", {2});
  // With "intel,virtual-wire-mode" Linux would mask the 8259, which has the serial port's
  // interrupt.
  tree.end();

  tree.begin_device("interrupt-controller", std::string(kIoApicName), kIoApic, kPageSize);
  tree.flag("interrupt-controller");
  tree.cells("#interrupt-cells", {2});
  tree.cells("phandle", {kIoApicHandle});
  tree.end();
}

void add_devices(TreeWriter& tree) {
  // pvpanic comes first, so that it can report a panic in the driver of any other device.
  tree.begin_device("pvpanic", "qemu,pvpanic-mmio", kPvpanic, 2);
  tree.end();

  tree.begin_device("generation-id", "microsoft,vmgenid", kGenerationId, kPageSize);
  tree.cells("interrupts", {kGenerationIdPin, kRisingEdge});
  tree.end();

  for (uint32_t slot = 0; slot < kSlotCount; ++slot) {
    tree.begin_device("virtio", "virtio,mmio", slot_address(slot), kVirtioSlotSize);
    tree.cells("interrupts", {kFirstVirtioPin + slot, kRisingEdge});
    tree.end();
  }
}

}  // namespace

std::string make_device_tree(uint32_t vcpu_count, const GuestMemory::Rom& image) {
  TreeWriter tree;
  tree.begin("");
  // Without this property Linux skips the CPUs, and says nothing.
  tree.text("compatible", "hutch,microvm");
  tree.cells("#address-cells", {2});
  tree.cells("#size-cells", {2});
  tree.cells("interrupt-parent", {kIoApicHandle});
  add_cpus(tree, vcpu_count);
  add_interrupt_controllers(tree);
  add_devices(tree);
  if (!image.bytes.empty()) {
    tree.begin_device("image", "pmem-region", image.start, image.bytes.size());
    tree.flag("volatile");
    tree.end();
  }
  tree.end();
  return tree.finish();
}

}  // namespace hutch::vmm
