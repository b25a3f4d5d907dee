#include "devices/serial.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {

void run(Input& input) {
  devices::Serial serial([](Bytes output) { require(output.size() == 1); });
  while (!input.empty()) {
    const uint32_t choice = input.below(8);
    const uint64_t offset = input.below(10);
    auto value = input.any<uint16_t>();
    const MutableBytes data = mutable_bytes_of(value).first(input.one_in(8) ? 2 : 1);
    if (choice < 4) {
      serial.write(offset, data);
    } else if (choice < 6) {
      serial.read(offset, data);
    } else if (choice == 6) {
      serial.input(to_bytes(std::string(value % 1024, 'x')));
    } else {
      // Whatever the guest did, what was saved can be restored.
      Encoder encoder;
      serial.save(encoder);
      Decoder decoder(encoder.bytes());
      serial.restore(decoder);
    }
  }
}

}  // namespace hutch::fuzz
