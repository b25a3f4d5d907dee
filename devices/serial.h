#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

#include "base/bytes.h"
#include "base/codec.h"
#include "base/event_fd.h"

namespace hutch::devices {

// A 16550A UART whose transmitter is infinitely fast. Any thread may use it.
class Serial {
 public:
  // Eight registers of one byte each, at I/O ports or in memory.
  static constexpr uint64_t kSize = 8;
  static constexpr size_t kMaxInput = 4096;

  // Gets the guest's output, in order, on a vCPU's thread and under the device's lock. The device
  // keeps none of it, so it is for the sink to bound what it keeps.
  using Sink = std::function<void(Bytes)>;

  explicit Serial(Sink sink) : sink_(std::move(sink)) {}

  // For irqfd. Edge triggered.
  const EventFd& interrupt_line() const { return line_; }

  void read(uint64_t offset, MutableBytes data);
  void write(uint64_t offset, Bytes data);

  // Gives the guest input. Returns how much was taken: at most kMaxInput bytes wait to be read.
  size_t input(Bytes data);

  void save(Encoder& encoder) const;

  // Raises the interrupt if one was pending, so the interrupt controller must be restored first.
  void restore(Decoder& decoder);

 private:
  struct State {
    uint8_t interrupt_enable = 0;
    uint8_t line_control = 0x03;  // 8 bits, no parity.
    uint8_t modem_control = 0;
    uint8_t scratch = 0;
    uint8_t divisor_low = 1;  // 115200 baud.
    uint8_t divisor_high = 0;
    bool fifo_enabled = false;
    bool transmitter_interrupt = false;
    std::string input;

    static void fields(auto& self, auto& codec) {
      codec(self.interrupt_enable, self.line_control, self.modem_control, self.scratch,
            self.divisor_low, self.divisor_high, self.fifo_enabled, self.transmitter_interrupt,
            self.input);
    }
  };

  uint8_t* divisor_register(uint64_t offset);
  uint8_t read_register(uint64_t offset);
  void write_register(uint64_t offset, uint8_t value);
  uint8_t receive();
  void transmit(uint8_t byte);
  size_t add_input(Bytes data);
  uint8_t interrupt_cause() const;
  uint8_t modem_status() const;
  void update_interrupt();

  Sink sink_;
  EventFd line_;
  mutable std::mutex mutex_;  // Guards the members below. Held while sink_ is called.
  State state_;
  bool line_high_ = false;
};

}  // namespace hutch::devices
