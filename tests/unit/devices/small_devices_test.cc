#include <linux/serial_reg.h>
#include <linux/virtio_balloon.h>

#include <thread>

#include "devices/balloon.h"
#include "devices/generation_id.h"
#include "devices/pvpanic.h"
#include "devices/rate_limiter.h"
#include "devices/serial.h"
#include "tests/unit/catch.h"
#include "tests/unit/virtio/fake_driver.h"

namespace hutch::devices {
namespace {

using namespace std::chrono_literals;

struct SerialRig {
  int in(uint64_t offset) {
    uint8_t value = 0;
    serial.read(offset, mutable_bytes_of(value));
    return value;
  }

  void out(uint64_t offset, uint8_t value) { serial.write(offset, bytes_of(value)); }
  bool interrupted() const { return serial.interrupt_line().consume(); }

  std::string output;
  Serial serial{[this](Bytes bytes) { output += to_string_view(bytes); }};
};

TEST_CASE_METHOD(SerialRig, "the serial port passes Linux's probe for a 16550A") {
  out(UART_IER, 0xff);
  CHECK(in(UART_IER) == 0x0f);
  out(UART_IER, 0);
  out(UART_MCR, UART_MCR_LOOP | UART_MCR_OUT2 | UART_MCR_RTS);
  CHECK(in(UART_MSR) == (UART_MSR_DCD | UART_MSR_CTS));
  out(UART_TX, 'l');
  CHECK(in(UART_RX) == 'l');
  out(UART_FCR, UART_FCR_ENABLE_FIFO);
  CHECK(in(UART_IIR) == (0xc0 | UART_IIR_NO_INT));

  out(UART_LCR, UART_LCR_DLAB);
  out(UART_DLL, 12);
  out(UART_DLM, 3);
  CHECK(in(UART_DLL) == 12);
  out(UART_LCR, UART_LCR_WLEN8);
  CHECK(in(UART_IER) == 0);
  CHECK(output.empty());
}

TEST_CASE_METHOD(SerialRig, "the transmitter interrupts once for each burst") {
  out(UART_TX, 'a');
  CHECK_FALSE(interrupted());
  out(UART_IER, UART_IER_THRI);
  CHECK(interrupted());
  CHECK(in(UART_IIR) == UART_IIR_THRI);
  CHECK(in(UART_IIR) == UART_IIR_NO_INT);
  out(UART_TX, 'b');
  CHECK(interrupted());
  out(UART_TX, 'c');
  CHECK_FALSE(interrupted());
  CHECK(output == "abc");
}

TEST_CASE_METHOD(SerialRig, "input interrupts the guest, also after a restore") {
  out(UART_IER, UART_IER_RDI);
  serial.input(to_bytes("hi"));
  CHECK(interrupted());
  Encoder encoder;
  serial.save(encoder);

  SerialRig copy;
  Decoder decoder(encoder.bytes());
  copy.serial.restore(decoder);
  CHECK(copy.interrupted());
  CHECK(copy.in(UART_IIR) == UART_IIR_RDI);
  CHECK(copy.in(UART_RX) == 'h');
  CHECK(copy.in(UART_RX) == 'i');
  CHECK((copy.in(UART_LSR)&UART_LSR_DR) == 0);

  std::string damaged = encoder.take();
  damaged[0] = '\xff';
  Decoder damaged_decoder(to_bytes(damaged));
  CHECK(mentions(error_of([&] { serial.restore(damaged_decoder); }), "serial port"));
}

TEST_CASE_METHOD(SerialRig, "breakout: the serial port's input has no bound") {
  CHECK(serial.input(to_bytes(std::string(10'000, 'x'))) == Serial::kMaxInput);
  out(UART_MCR, UART_MCR_LOOP);
  for (int i = 0; i < 10'000; ++i) {
    out(UART_TX, 'y');
  }
  size_t waiting = 0;
  for (; (in(UART_LSR)&UART_LSR_DR) != 0; ++waiting) {
    in(UART_RX);
  }
  CHECK(waiting == Serial::kMaxInput);
}

TEST_CASE_METHOD(SerialRig, "vCPUs can write to the serial port at once") {
  const auto write = [this] {
    for (int i = 0; i < 10'000; ++i) {
      out(UART_TX, 'x');
    }
  };
  std::jthread other(write);
  write();
  other.join();
  CHECK(output.size() == 20'000);
}

TEST_CASE("the generation ID changes, and only a restore interrupts") {
  std::array<std::byte, GenerationId::kSize> place{};
  GenerationId id(place);
  id.generate();
  const auto first = place;
  CHECK_FALSE(id.interrupt_line().consume());
  id.renew();
  CHECK((place != first));
  CHECK(id.interrupt_line().consume());
}

TEST_CASE("pvpanic reports a panic and a power-off, and nothing else") {
  std::vector<PvPanic::Event> events;
  const PvPanic device([&](PvPanic::Event event) { events.push_back(event); });
  uint8_t known = 0;
  PvPanic::read(0, mutable_bytes_of(known));
  CHECK(known == 5);
  for (const uint8_t value : {0, 1, 2, 4}) {
    device.write(0, bytes_of(value));
    device.write(1, bytes_of(value));
  }
  CHECK(events == std::vector{PvPanic::Event::kPanic, PvPanic::Event::kPowerOff});
}

TEST_CASE("the balloon discards what the guest reports as free, and nothing else") {
  EventLoop loop;
  virtio::FakeGuest guest;
  virtio::FakeDriver driver(loop, guest);
  driver.slot().plug(std::make_unique<Balloon>(guest.memory()));
  driver.initialize();

  const uint16_t head = driver.submit(Balloon::kReporting, {{}, {2 << 20, kPageSize + 100}});
  const auto first =
      static_cast<uint64_t>(driver.queue(Balloon::kReporting).descriptor(head).address);
  driver.submit(Balloon::kReporting, {{std::string(kPageSize, 'r')}, {100}});
  driver.submit(Balloon::kInflate, {{}, {kPageSize}});
  driver.run_until_idle();
  CHECK(driver.used(Balloon::kReporting).size() == 2);
  CHECK(driver.used(Balloon::kInflate).size() == 1);
  REQUIRE(guest.discarded().size() == 2);
  CHECK(guest.discarded()[0].data() == guest.bytes(first, 1).data());
  CHECK(guest.discarded()[0].size() == 2 << 20);
  CHECK(guest.discarded()[1].size() == kPageSize);

  REQUIRE(driver.negotiate(virtio::Features::of(virtio::kVersion1)));
  driver.add_queues(2, 8);
  driver.set_ready();
  driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, Balloon::kReporting);
  CHECK(driver.driver_error() == virtio::DriverError::kNone);
}

TEST_CASE("a token bucket holds one second's worth, and can go into debt") {
  const auto start = TokenBucket::Clock::now();
  TokenBucket bucket(1000);
  bucket.spend(1000, start);
  CHECK(bucket.wait(start) == 0s);
  bucket.spend(2500, start);
  CHECK(bucket.wait(start) == 2500ms);
  CHECK(bucket.wait(start + 2s) == 500ms);

  bucket.spend(1001, start + 1h);
  CHECK(bucket.wait(start + 1h) == 1ms);

  TokenBucket unlimited(0);
  unlimited.spend(UINT64_MAX, start);
  CHECK(unlimited.wait(start) == 0s);
}

}  // namespace
}  // namespace hutch::devices
