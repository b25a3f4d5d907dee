#include <array>
#include <random>

#include "tests/unit/catch.h"
#include "tests/unit/virtio/echo_rig.h"

namespace hutch::virtio {
namespace {

constexpr uint16_t kNext = Descriptor::kNext;
constexpr uint16_t kWrite = Descriptor::kWrite;
constexpr uint16_t kIndirect = Descriptor::kIndirect;
constexpr GuestAddress kBuffer{FakeGuest::kHighStart};
constexpr GuestAddress kTable{FakeGuest::kHighStart + kPageSize};

struct ChainRig : EchoRig {
  // Offers a chain that starts at descriptor 0, and returns what the device made of it.
  DriverError offer(const std::vector<Descriptor>& table,
                    const std::vector<Descriptor>& indirect = {}) {
    for (size_t i = 0; i < table.size(); ++i) {
      driver.queue(0).descriptor(i) = table[i];
    }
    guest.memory().write(kTable, std::as_bytes(std::span(indirect)));
    return offer_head(0);
  }

  DriverError offer_head(uint16_t head) {
    driver.queue(0).make_available(head);
    driver.notify(0);
    driver.run_until_idle();
    return driver.driver_error();
  }
};

std::vector<size_t> random_split(std::mt19937& random, size_t total) {
  std::vector<size_t> sizes;
  for (size_t more = random() % 4; more > 0; --more) {
    sizes.push_back(random() % (total + 1));
    total -= sizes.back();
  }
  sizes.push_back(total);
  return sizes;
}

TEST_CASE_METHOD(EchoRig, "any framing of a request gives the same bytes") {
  const bool event_index = GENERATE(false, true);
  driver.initialize(event_index ? Features() : Features::of(kEventIndex), 8);
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string text(random() % 100, '\0');
    std::ranges::generate(text, [&] { return static_cast<char>(random()); });
    FakeQueue::Request request{.writable = random_split(random, text.size() + 3),
                               .indirect = random() % 2 == 0};
    size_t position = 0;
    for (const size_t size : random_split(random, text.size())) {
      request.readable.push_back(text.substr(position, size));
      position += size;
    }
    const uint16_t head = driver.submit(0, request);
    const FakeQueue::Used used = driver.wait_used(0);
    REQUIRE(used.head == head);
    REQUIRE(used.length == text.size());
    REQUIRE(used.written == text + std::string(3, FakeQueue::kUntouched));
  }
}

TEST_CASE_METHOD(ChainRig, "the indexes wrap") {
  driver.initialize({}, 64);
  for (uint16_t head = 0; head < 64; ++head) {
    driver.queue(0).descriptor(head) = {kBuffer, 1, kWrite, 0};
  }
  for (int round = 0; round < 1100; ++round) {
    for (uint16_t head = 0; head < 61; ++head) {
      driver.queue(0).make_available(head);
    }
    driver.notify(0);
    driver.run_until([&] { return driver.used(0).size() == 61; });
    REQUIRE(driver.used(0).back().head == 60);
    driver.used(0).clear();
  }
  CHECK(driver.queue(0).used_index() == 1100 * 61 % 65536);
}

TEST_CASE_METHOD(EchoRig, "the event index holds back interrupts and notifications") {
  driver.initialize();
  FakeQueue& queue = driver.queue(0);
  queue.used_event() = 2;
  for (size_t interrupts : {0, 0, 1}) {
    driver.submit(0, {{"x"}, {1}});
    driver.run_until_idle();
    CHECK(driver.interrupts() == interrupts);
  }
  queue.add({{"first"}, {}});
  CHECK(queue.take_need_to_notify());
  queue.add({{"second"}, {}});
  CHECK_FALSE(queue.take_need_to_notify());
}

TEST_CASE_METHOD(EchoRig, "without the event index, a flag holds back interrupts") {
  driver.initialize(Features::of(kEventIndex));
  driver.queue(0).available_flags() = 1;
  driver.submit(0, {{"x"}, {1}});
  driver.run_until_idle();
  CHECK(driver.queue(0).used_index() == 1);
  CHECK(driver.interrupts() == 0);
}

TEST_CASE_METHOD(ChainRig, "breakout: a descriptor's range runs past guest memory") {
  using Range = std::pair<uint64_t, uint32_t>;
  const auto [address, length] =
      GENERATE(Range{FakeGuest::kLowSize - 15, 16}, Range{FakeGuest::kLowSize + kPageSize, 16},
               Range{FakeGuest::kHighStart - 16, 32},
               Range{FakeGuest::kHighStart + FakeGuest::kHighSize, 16}, Range{UINT64_MAX - 7, 16},
               Range{0, UINT32_MAX - 15});
  const uint16_t flags = GENERATE(uint16_t{0}, kWrite, kIndirect);
  driver.initialize();
  CHECK(offer({{GuestAddress{address}, length, flags, 0}}) == DriverError::kBufferOutsideMemory);
  CHECK(driver.queue(0).used_index() == 0);
}

TEST_CASE("a device may read the ROM, and never write it") {
  const std::string image(kPageSize, 'x');
  const GuestAddress start{uint64_t{1} << 33};
  const GuestMemory memory({}, {}, {start, to_bytes(image)});
  const auto is_taken = [&](uint32_t length, uint16_t flags) {
    const Descriptor descriptor{start, length, flags, 0};
    return std::holds_alternative<ChainBuffers>(
        resolve_chain(memory, bytes_of(descriptor), 0, false));
  };
  CHECK(is_taken(kPageSize, 0));
  CHECK_FALSE(is_taken(kPageSize + 1, 0));
  CHECK_FALSE(is_taken(kPageSize, Descriptor::kWrite));
}

TEST_CASE_METHOD(ChainRig, "a buffer may end where memory ends") {
  driver.initialize();
  CHECK(offer({{kBuffer, 16, kNext, 1}, {GuestAddress{FakeGuest::kLowSize - 16}, 16, kWrite, 0}}) ==
        DriverError::kNone);
  CHECK(driver.wait_used(0).length == 16);
}

TEST_CASE_METHOD(ChainRig, "breakout: one head is submitted twice while in flight") {
  driver.initialize();
  device->holding = true;
  CHECK(offer({{kBuffer, 1, kWrite, 0}}) == DriverError::kNone);
  CHECK(offer_head(0) == DriverError::kHeadInFlight);
  CHECK(device->held.size() == 1);
}

TEST_CASE_METHOD(ChainRig, "breakout: the guest sets the length of a loop") {
  driver.initialize();
  SECTION("by the available index") {
    driver.queue(0).available_index() = kMaxQueueSize;
    CHECK(offer_head(0) == DriverError::kTooManyAvailable);
  }
  SECTION("by a chain that loops") {
    CHECK(offer({{kBuffer, 0, kNext, 1}, {kBuffer, 0, kNext, 0}}) == DriverError::kChainTooLong);
  }
  SECTION("by an indirect table that loops") {
    CHECK(offer({{kTable, 16, kIndirect, 0}}, {{kBuffer, 1, kNext, 0}}) ==
          DriverError::kChainTooLong);
  }
  SECTION("by an indirect table that is longer than any queue") {
    std::vector<Descriptor> table;
    for (uint16_t i = 1; i <= kMaxQueueSize; ++i) {
      table.push_back({kBuffer, 1, kNext, i});
    }
    table.push_back({kBuffer, 1, 0, 0});
    const uint32_t size = table.size() * sizeof(Descriptor);
    CHECK(offer({{kTable, size, kIndirect, 0}}, table) == DriverError::kChainTooLong);
  }
  SECTION("by buffers that overlap and add up to 4 GiB") {
    std::vector<Descriptor> table;
    for (uint16_t i = 1; i <= 128; ++i) {
      table.push_back({GuestAddress{0}, 32 << 20, kNext, i});
    }
    table.back().flags = 0;
    CHECK(offer(table) == DriverError::kChainTooLong);
  }
}

TEST_CASE_METHOD(ChainRig, "a malformed chain leaves the device needing a reset") {
  driver.initialize({}, 8);
  SECTION("a head outside the table") {
    CHECK(offer_head(GENERATE(8, 256, 65535)) == DriverError::kDescriptorOutsideTable);
  }
  SECTION("a link outside the table") {
    CHECK(offer({{kBuffer, 1, kNext, 8}}) == DriverError::kDescriptorOutsideTable);
  }
  SECTION("a link outside an indirect table") {
    CHECK(offer({{kTable, 16, kIndirect, 0}}, {{kBuffer, 1, kNext, 1}}) ==
          DriverError::kDescriptorOutsideTable);
  }
  SECTION("an empty indirect table") {
    CHECK(offer({{kTable, 0, kIndirect, 0}}) == DriverError::kDescriptorOutsideTable);
  }
  SECTION("an indirect table with part of a descriptor") {
    CHECK(offer({{kTable, 24, kIndirect, 0}}) == DriverError::kBadIndirectTable);
  }
  SECTION("an indirect table within another") {
    CHECK(offer({{kTable, 16, kIndirect, 0}}, {{kTable, 16, kIndirect, 0}}) ==
          DriverError::kBadIndirectTable);
  }
  SECTION("an indirect descriptor with a link") {
    CHECK(offer({{kTable, 16, kIndirect | kNext, 1}}) == DriverError::kBadIndirectTable);
  }
  SECTION("an indirect table that was not negotiated") {
    driver.initialize(Features::of(kIndirectDescriptors));
    CHECK(offer({{kTable, 16, kIndirect, 0}}, {{kBuffer, 1, 0, 0}}) ==
          DriverError::kBadIndirectTable);
  }
  SECTION("something to read after something to write") {
    CHECK(offer({{kBuffer, 1, kWrite | kNext, 1}, {kBuffer, 1, 0, 0}}) ==
          DriverError::kReadableAfterWritable);
  }
  CHECK(needs_reset());
  CHECK(driver.config_changes() == 1);

  driver.submit(0, {{"ignored"}, {7}});
  driver.write(VIRTIO_MMIO_QUEUE_NOTIFY, 0);
  CHECK(driver.queue(0).used_index() == 0);

  driver.initialize();
  CHECK_FALSE(needs_reset());
  CHECK(echoes());
}

TEST_CASE_METHOD(ChainRig, "a random table is served or refused, and nothing else") {
  std::mt19937 random(2);
  const auto random_descriptor = [&] {
    const std::array addresses = {kBuffer, kTable, GuestAddress{FakeGuest::kLowSize - 32}};
    return Descriptor{addresses.at(random() % 3), static_cast<uint32_t>(random() % 5 * 16),
                      static_cast<uint16_t>(random() % 8), static_cast<uint16_t>(random() % 5)};
  };
  size_t served = 0;
  for (int round = 0; round < 1000; ++round) {
    driver.initialize({}, 4);
    std::vector<Descriptor> table(4);
    std::vector<Descriptor> indirect(4);
    std::ranges::generate(table, random_descriptor);
    std::ranges::generate(indirect, random_descriptor);
    const bool accepted = offer(table, indirect) == DriverError::kNone;
    REQUIRE(driver.used(0).size() == (accepted ? 1 : 0));
    served += driver.used(0).size();
  }
  CHECK(served > 100);
  CHECK(served < 900);
}

TEST_CASE("a cursor joins adjacent buffers as it appends them, and no others") {
  std::array<char, 40> bytes{};
  const Cursor cursor({{bytes.data(), 4}, {&bytes[4], 6}, {&bytes[10], 5}, {&bytes[20], 5}});
  std::vector<iovec> vectors;
  cursor.append_to(vectors, 6);
  Cursor(std::vector(1, iovec{&bytes[25], 5})).append_to(vectors);
  REQUIRE(vectors.size() == 2);
  CHECK((vectors[0].iov_base == &bytes[6] && vectors[0].iov_len == 9));
  CHECK((vectors[1].iov_base == &bytes[20] && vectors[1].iov_len == 10));
}

}  // namespace
}  // namespace hutch::virtio
