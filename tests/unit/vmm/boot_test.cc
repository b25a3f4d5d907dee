#include <asm/bootparam.h>
#include <elf.h>
#include <libfdt.h>

#include <cstring>
#include <numeric>
#include <random>

#include "base/file.h"
#include "base/mapping.h"
#include "tests/unit/catch.h"
#include "vmm/machine_state.h"
#include "vmm/x86/device_tree.h"
#include "vmm/x86/kernel_loader.h"
#include "vmm/x86/layout.h"
#include "vmm/x86/linux.h"

namespace hutch::vmm {
namespace {

constexpr uint64_t kLoadAddress = 16 * kMiB;

struct TinyKernel {
  Elf64_Ehdr header{
      .e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64},
      .e_machine = EM_X86_64,
      .e_entry = kLoadAddress,
      .e_phoff = sizeof(Elf64_Ehdr),
      .e_phentsize = sizeof(Elf64_Phdr),
      .e_phnum = 1,
  };
  Elf64_Phdr segment{
      .p_type = PT_LOAD,
      .p_offset = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr),
      .p_paddr = kLoadAddress,
      .p_filesz = 8,
      .p_memsz = kPageSize,
  };
  std::array<char, 8> code{'m', 'y', ' ', 'c', 'o', 'd', 'e', '!'};

  Fd file() const { return make_memory_file(to_string_view(bytes_of(*this))); }
};

struct Ram {
  Mapping low = Mapping::anonymous(32 * kMiB);
  Mapping high = Mapping::anonymous(kMiB);
  GuestMemory memory{{{GuestAddress{0}, low.bytes()}, {kHoleEnd, high.bytes()}}};

  std::string_view text_at(uint64_t address, size_t size) const {
    return to_string_view(low.bytes().subspan(address, size));
  }
};

boot_params params_in(const Ram& ram) {
  boot_params params{};
  std::memcpy(&params, ram.text_at(to_number(kBootParams), sizeof params).data(), sizeof params);
  return params;
}

TEST_CASE("the boot parameters lead to all that was loaded") {
  const Ram ram;
  const BootSpec boot{
      .kernel = TinyKernel().file(),
      .initramfs = make_memory_file("archive"),
      .command_line = "quiet",
  };
  CHECK(to_number(load_linux(boot, 1, ram.memory)) == kLoadAddress);
  CHECK(ram.text_at(kLoadAddress, 8) == "my code!");

  const boot_params params = params_in(ram);
  CHECK(ram.text_at(params.hdr.cmd_line_ptr, 6) == std::string_view("quiet\0", 6));
  CHECK(ram.text_at(params.hdr.ramdisk_image, params.hdr.ramdisk_size) == "archive");

  std::vector<std::pair<uint64_t, uint64_t>> map;
  map.reserve(params.e820_entries);
  for (size_t index = 0; index < params.e820_entries; ++index) {
    map.emplace_back(uint64_t{params.e820_table[index].addr},
                     uint64_t{params.e820_table[index].size});
  }
  CHECK(map == decltype(map){{0, 0x9f000}, {kMiB, 31 * kMiB}, {4 * kGiB, kMiB}});
}

TEST_CASE("a damaged kernel is refused, with the fault named") {
  const Ram ram;
  TinyKernel kernel;
  std::string fault;
  SECTION("not ELF") {
    kernel.header.e_ident[1] = 'X';
    fault = "neither a bzImage nor a vmlinux";
  }
  SECTION("another CPU") {
    kernel.header.e_machine = EM_AARCH64;
    fault = "another kind of CPU";
  }
  SECTION("cut short") {
    kernel.segment.p_filesz = 9;
    fault = "cut short";
  }
  SECTION("over the boot parameters") {
    kernel.segment.p_paddr = 0;
    fault = "bad address";
  }
  SECTION("a size that wraps") {
    kernel.segment.p_memsz = UINT64_MAX;
    fault = "does not fit";
  }
  SECTION("no code at the entry") {
    kernel.header.e_entry = 2 * kLoadAddress;
    fault = "entry point";
  }
  const Error error = error_of([&] { load_kernel(kernel.file().get(), ram.memory); });
  CHECK(error.code() == ErrorCode::kBootFailed);
  CHECK(mentions(error, fault));
}

TEST_CASE("a kernel with random bytes changed loads within memory or is refused") {
  const Ram ram;
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    TinyKernel kernel;
    mutable_bytes_of(kernel)[random() % sizeof kernel] = static_cast<std::byte>(random());
    try {
      const LoadedKernel loaded = load_kernel(kernel.file().get(), ram.memory);
      REQUIRE(to_number(loaded.end) <= 32 * kMiB);
    } catch (const Error& error) {
      REQUIRE(error.code() == ErrorCode::kBootFailed);
    }
  }
}

struct TinyBzImage {
  boot_params setup{.hdr = {.setup_sects = 7,
                            .syssize = 64,
                            .header = 0x53726448,
                            .version = 0x020f,
                            .initrd_addr_max = 0x7fffffff,
                            .xloadflags = XLF_KERNEL_64,
                            .cmdline_size = 2047,
                            .pref_address = kLoadAddress,
                            .init_size = 5 * kMiB}};
  std::array<char, 1024> code{'c', 'o', 'd', 'e'};

  Fd file() const { return make_memory_file(to_string_view(bytes_of(*this))); }
};

TEST_CASE(
    "a bzImage is entered at its 64-bit code, and its initrd lies past its room to decompress") {
  const Ram ram;
  const BootSpec boot{.kernel = TinyBzImage().file(), .initramfs = make_memory_file("archive")};
  CHECK(to_number(load_linux(boot, 1, ram.memory, true)) == kLoadAddress + 0x200);
  CHECK(ram.text_at(kLoadAddress, 4) == "code");
  CHECK(uint64_t{params_in(ram).hdr.ramdisk_image} >= kLoadAddress + 5 * kMiB);

  const auto fault_of = [&](const auto& change) {
    TinyBzImage image;
    change(image.setup.hdr);
    return error_of([&] { load_kernel(image.file().get(), ram.memory); });
  };
  CHECK(mentions(fault_of([](setup_header& header) { header.xloadflags = 0; }), "32-bit"));
  CHECK(mentions(fault_of([](setup_header& header) { header.version = 0x020a; }), "older than"));
  CHECK(mentions(fault_of([](setup_header& header) { header.init_size = kGiB; }), "needs 1 GiB"));
}

TEST_CASE("only a bare machine has ACPI tables, and each of them adds up") {
  const BootSpec boot{.kernel = TinyKernel().file()};
  const Ram sandbox;
  load_linux(boot, 3, sandbox.memory);
  CHECK(uint64_t{params_in(sandbox).acpi_rsdp_addr} == 0);

  const Ram ram;
  load_linux(boot, 3, ram.memory, true);
  const auto number_at = [&](uint64_t address) {
    return decode<uint32_t>(to_bytes(ram.text_at(address, 4)));
  };
  const auto adds_up = [&](uint64_t address, size_t size) {
    const std::string_view bytes = ram.text_at(address, size);
    return std::accumulate(bytes.begin(), bytes.end(), 0) % 256 == 0;
  };
  const uint64_t root = params_in(ram).acpi_rsdp_addr;
  CHECK((ram.text_at(root, 8) == "RSD PTR " && adds_up(root, 20) && adds_up(root, 36)));
  const uint64_t xsdt = number_at(root + 24);
  const uint64_t fadt = number_at(xsdt + 36);
  const uint64_t madt = number_at(xsdt + 44);
  std::string signatures;
  for (const uint64_t table : {xsdt, fadt, madt, uint64_t{number_at(fadt + 140)}}) {
    signatures += ram.text_at(table, 4);
    CHECK(adds_up(table, number_at(table + 4)));
  }
  CHECK(signatures == "XSDTFACPAPICDSDT");
  CHECK(number_at(madt + 4) == 44 + 3 * 8 + 12);
}

TEST_CASE("the device tree has every vCPU and every slot") {
  const std::string tree = make_device_tree(kMaxVcpus);
  REQUIRE(fdt_check_full(tree.data(), tree.size()) == 0);
  CHECK(fdt_path_offset(tree.data(), "/cpus/cpu@f") > 0);
  CHECK(fdt_path_offset(tree.data(), "/cpus/cpu@10") < 0);

  uint32_t slots = 0;
  for (int node = fdt_node_offset_by_compatible(tree.data(), -1, "virtio,mmio"); node >= 0;
       node = fdt_node_offset_by_compatible(tree.data(), node, "virtio,mmio")) {
    ++slots;
  }
  CHECK(slots == kSlotCount);
}

TEST_CASE("saved state of a later format, or cut short, is refused") {
  std::string state = encode_machine_state({{.vcpus = {VcpuState()}}, kGiB});
  const auto read = [&] { return read_machine_state(make_memory_file(state).get()); };
  CHECK(read().memory_size == kGiB);

  state.pop_back();
  CHECK(error_of(read).code() == ErrorCode::kMalformedData);
  state[8] = 3;
  CHECK(mentions(error_of(read), "has format 3"));
}

}  // namespace
}  // namespace hutch::vmm
