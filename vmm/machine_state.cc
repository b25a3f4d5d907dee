#include "vmm/machine_state.h"

#include "base/file.h"
#include "base/io.h"

namespace hutch::vmm {
namespace {

constexpr uint64_t kStateMagic = 0x534d564843545548;  // "HUTCHVMS"
constexpr uint32_t kStateVersion = 2;

}  // namespace

std::string encode_machine_state(const MachineState& state) {
  return encode(kStateMagic, kStateVersion, state, state.has_mapped_image);
}

MachineState read_machine_state(int file) {
  std::string contents(std::min(file_size(file), kMaxMachineStateSize), '\0');
  read_at(file, 0, to_mutable_bytes(contents));

  Decoder decoder(to_bytes(contents));
  if (decoder.get<uint64_t>() != kStateMagic) {
    fail(ErrorCode::kMalformedData, "the file is not a machine's saved state");
  }
  const auto version = decoder.get<uint32_t>();
  if (version < 1 || version > kStateVersion) {
    fail(ErrorCode::kMalformedData,
         "the machine's state has format {}, and this Hutch reads 1 to {}", version, kStateVersion);
  }
  auto state = decoder.get<MachineState>();
  state.has_mapped_image = version >= 2 && decoder.get<bool>();
  decoder.expect_end();
  return state;
}

}  // namespace hutch::vmm
