#include "devices/serial.h"

#include <linux/serial_reg.h>

#include <algorithm>
#include <utility>

#include "base/fail.h"

namespace hutch::devices {
namespace {

// A 16550A has only these bits. Linux tells the later models apart by the others.
constexpr uint8_t kInterruptEnableBits = 0x0f;
constexpr uint8_t kModemControlBits = 0x1f;

constexpr uint8_t kFifosEnabled = 0xc0;

}  // namespace

void Serial::read(uint64_t offset, MutableBytes data) {
  std::ranges::fill(data, std::byte{0});
  if (data.size() == 1) {
    const std::lock_guard lock(mutex_);
    const uint8_t* divisor = divisor_register(offset);
    data[0] = std::byte{divisor != nullptr ? *divisor : read_register(offset)};
    update_interrupt();
  }
}

void Serial::write(uint64_t offset, Bytes data) {
  if (data.size() != 1) {
    return;
  }
  const std::lock_guard lock(mutex_);
  const auto value = static_cast<uint8_t>(data[0]);
  if (uint8_t* divisor = divisor_register(offset)) {
    *divisor = value;
  } else {
    write_register(offset, value);
  }
  update_interrupt();
}

size_t Serial::input(Bytes data) {
  const std::lock_guard lock(mutex_);
  const size_t taken = add_input(data);
  update_interrupt();
  return taken;
}

// While the latch bit is set, the divisor takes the place of the first two registers.
uint8_t* Serial::divisor_register(uint64_t offset) {
  if ((state_.line_control & UART_LCR_DLAB) == 0 || offset > UART_DLM) {
    return nullptr;
  }
  return offset == UART_DLL ? &state_.divisor_low : &state_.divisor_high;
}

uint8_t Serial::read_register(uint64_t offset) {
  switch (offset) {
    case UART_RX:
      return receive();
    case UART_IER:
      return state_.interrupt_enable;
    case UART_IIR: {
      const uint8_t cause = interrupt_cause();
      if (cause == UART_IIR_THRI) {
        state_.transmitter_interrupt = false;
      }
      return cause | (state_.fifo_enabled ? kFifosEnabled : 0);
    }
    case UART_LCR:
      return state_.line_control;
    case UART_MCR:
      return state_.modem_control;
    case UART_LSR:
      return UART_LSR_THRE | UART_LSR_TEMT | (state_.input.empty() ? 0 : UART_LSR_DR);
    case UART_MSR:
      return modem_status();
    case UART_SCR:
      return state_.scratch;
    default:
      return 0;
  }
}

void Serial::write_register(uint64_t offset, uint8_t value) {
  switch (offset) {
    case UART_TX:
      transmit(value);
      break;
    case UART_IER:
      // The transmitter is always empty, so enabling its interrupt raises it.
      if ((value & ~state_.interrupt_enable & UART_IER_THRI) != 0) {
        state_.transmitter_interrupt = true;
      }
      state_.interrupt_enable = value & kInterruptEnableBits;
      break;
    case UART_FCR:
      state_.fifo_enabled = (value & UART_FCR_ENABLE_FIFO) != 0;
      if ((value & UART_FCR_CLEAR_RCVR) != 0) {
        state_.input.clear();
      }
      break;
    case UART_LCR:
      state_.line_control = value;
      break;
    case UART_MCR:
      state_.modem_control = value & kModemControlBits;
      break;
    case UART_SCR:
      state_.scratch = value;
      break;
    default:
      break;
  }
}

uint8_t Serial::receive() {
  if (state_.input.empty()) {
    return 0;
  }
  const auto byte = static_cast<uint8_t>(state_.input.front());
  state_.input.erase(0, 1);
  return byte;
}

void Serial::transmit(uint8_t byte) {
  if ((state_.modem_control & UART_MCR_LOOP) != 0) {
    add_input(bytes_of(byte));
  } else {
    sink_(bytes_of(byte));
  }
  state_.transmitter_interrupt = true;
}

size_t Serial::add_input(Bytes data) {
  const size_t size = std::min(data.size(), kMaxInput - state_.input.size());
  state_.input.append(to_string_view(data.first(size)));
  return size;
}

uint8_t Serial::interrupt_cause() const {
  if ((state_.interrupt_enable & UART_IER_RDI) != 0 && !state_.input.empty()) {
    return UART_IIR_RDI;
  }
  if ((state_.interrupt_enable & UART_IER_THRI) != 0 && state_.transmitter_interrupt) {
    return UART_IIR_THRI;
  }
  return UART_IIR_NO_INT;
}

// The other end is always there. In loopback the outputs are wired to the inputs.
uint8_t Serial::modem_status() const {
  const auto wire = [&](uint8_t output, uint8_t input) {
    return (state_.modem_control & output) != 0 ? input : 0;
  };
  if ((state_.modem_control & UART_MCR_LOOP) == 0) {
    return UART_MSR_DCD | UART_MSR_DSR | UART_MSR_CTS;
  }
  return wire(UART_MCR_DTR, UART_MSR_DSR) | wire(UART_MCR_RTS, UART_MSR_CTS) |
         wire(UART_MCR_OUT1, UART_MSR_RI) | wire(UART_MCR_OUT2, UART_MSR_DCD);
}

void Serial::update_interrupt() {
  const bool high = interrupt_cause() != UART_IIR_NO_INT;
  if (!std::exchange(line_high_, high) && high) {
    line_.signal();
  }
}

void Serial::save(Encoder& encoder) const {
  const std::lock_guard lock(mutex_);
  encoder(state_);
}

void Serial::restore(Decoder& decoder) {
  auto state = decoder.get<State>();
  if (state.input.size() > kMaxInput || state.interrupt_enable > kInterruptEnableBits ||
      state.modem_control > kModemControlBits) {
    fail(ErrorCode::kMalformedData, "cannot restore the serial port: its state is impossible");
  }
  const std::lock_guard lock(mutex_);
  state_ = std::move(state);
  line_high_ = false;
  update_interrupt();
}

}  // namespace hutch::devices
