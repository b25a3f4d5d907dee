// Sections are those of the ACPI specification, version 6.5. The machine is "hardware-reduced"
// (4.1), so it needs none of a PC's power management registers.

#include "vmm/x86/acpi.h"

#include <numeric>

#include "base/codec.h"
#include "base/fail.h"
#include "devices/serial.h"
#include "vmm/x86/layout.h"

namespace hutch::vmm {
namespace {

using namespace std::string_literals;

constexpr uint8_t kPowerOffType = 5;

char checksum_of(std::string_view bytes) {
  return static_cast<char>(-std::accumulate(bytes.begin(), bytes.end(), 0));
}

uint32_t to_32_bits(GuestAddress address) {
  return static_cast<uint32_t>(address);
}

// 5.2.6
constexpr uint32_t kHeaderSize = 36;

std::string table(const char* signature, uint8_t revision, const std::string& body) {
  std::string bytes = signature +
                      encode(static_cast<uint32_t>(kHeaderSize + body.size()), revision, '\0') +
                      "HUTCH MICROVM " + encode(uint32_t{1}) + "HTCH" + encode(uint32_t{1}) + body;
  bytes[9] = checksum_of(bytes);
  return bytes;
}

// AML, the language of the DSDT (20.2).

// An opcode, and a length that counts its own 2 bytes.
std::string block(const std::string& opcode, const std::string& body) {
  const size_t length = body.size() + 2;
  return opcode + static_cast<char>(0x40 | (length & 0xf)) + static_cast<char>(length >> 4) + body;
}

std::string named(const char* name, const std::string& value) {
  return "\x08"s + name + value;
}

std::string number(uint8_t value) {
  return "\x0a" + encode(value);
}

std::string device(const std::string& name, const char* hardware_id, uint8_t unique_id,
                   std::string resources) {
  resources += "\x79\x00"s;  // The end tag.
  const std::string buffer = block("\x11", number(resources.size()) + resources);
  return block("\x5b\x82", name + named("_HID", "\x0d"s + hardware_id + '\0') +
                               named("_UID", number(unique_id)) + named("_CRS", buffer));
}

// Resources (6.4).

std::string ports(uint16_t first, uint8_t count) {
  return "\x47\x01" + encode(first, first, uint8_t{1}, count);
}

std::string memory_range(GuestAddress start, uint32_t size) {
  return "\x86\x09\x00\x01"s + encode(to_32_bits(start), size);
}

// Edge-triggered and active high, as an irqfd's is.
std::string interrupt(uint32_t pin) {
  return "\x89\x06\x00\x03\x01"s + encode(pin);
}

std::string make_dsdt() {
  std::string devices = device("COM1", "PNP0501", 0,
                               ports(kSerialPort, devices::Serial::kSize) + interrupt(kSerialPin));
  for (uint32_t slot = 0; slot < kSlotCount; ++slot) {
    devices += device(
        fmt::format("VR{:02X}", slot), "LNRO0005", slot,
        memory_range(slot_address(slot), kVirtioSlotSize) + interrupt(kFirstVirtioPin + slot));
  }
  const std::string scope = block("\x10", "\\_SB_" + devices);
  const std::string power_off = named("_S5_", block("\x12", "\x01" + number(kPowerOffType)));
  return table("DSDT", 2, scope + power_off);
}

// 5.2.9
std::string make_fadt(uint64_t dsdt) {
  constexpr uint16_t kNoVgaAndNoCmosClock = 1 << 2 | 1 << 5;
  constexpr uint32_t kNoButtonsAndHardwareReduced = 1 << 4 | 1 << 5 | 1 << 20;
  // One byte of memory (5.2.3.2).
  const std::string sleep_register = "\x00\x08\x00\x01"s + encode(to_number(kSleepControl));
  std::string body(276 - kHeaderSize, '\0');
  const auto set = [&](size_t offset, const std::string& value) {
    body.replace(offset - kHeaderSize, value.size(), value);
  };
  set(109, encode(kNoVgaAndNoCmosClock));
  set(112, encode(kNoButtonsAndHardwareReduced));
  set(140, encode(dsdt));
  set(244, sleep_register);  // The control register.
  set(256, sleep_register);  // The status register.
  return table("FACP", 6, body);
}

// 5.2.12
std::string make_madt(uint32_t vcpu_count) {
  constexpr uint32_t kEnabled = 1;
  std::string body = encode(to_32_bits(kLocalApic), uint32_t{0});
  for (uint32_t index = 0; index < vcpu_count; ++index) {
    const auto id = static_cast<uint8_t>(index);
    body += "\x00\x08"s + encode(id, id, kEnabled);
  }
  body += "\x01\x0c\x00\x00"s + encode(to_32_bits(kIoApic), uint32_t{0});
  return table("APIC", 5, body);
}

// 5.2.5.3
constexpr uint32_t kRootPointerSize = 36;

std::string make_root_pointer(uint64_t xsdt) {
  std::string bytes =
      "RSD PTR \0HUTCH \x02"s + encode(uint32_t{0}, kRootPointerSize, xsdt, uint32_t{0});
  bytes[8] = checksum_of(bytes.substr(0, 20));
  bytes[32] = checksum_of(bytes);
  return bytes;
}

}  // namespace

std::string make_acpi_tables(uint32_t vcpu_count) {
  std::string tables(kRootPointerSize, '\0');
  const auto add = [&](const std::string& bytes) -> uint64_t {
    tables += bytes;
    return to_number(kAcpiTables) + tables.size() - bytes.size();
  };
  const uint64_t fadt = add(make_fadt(add(make_dsdt())));
  const uint64_t madt = add(make_madt(vcpu_count));
  const uint64_t xsdt = add(table("XSDT", 1, encode(fadt, madt)));
  return tables.replace(0, kRootPointerSize, make_root_pointer(xsdt));
}

// 4.8.3.7
bool is_acpi_power_off(std::byte value) {
  constexpr uint8_t kSleepEnable = 1 << 5;
  return value == std::byte{kSleepEnable | kPowerOffType << 2};
}

}  // namespace hutch::vmm
