#include "tests/fuzz/hostile_driver.h"
#include "tests/unit/devices/vsock_driver.h"

namespace hutch::fuzz {
namespace {

using devices::Vsock;
using devices::VsockDriver;

constexpr uint32_t kFirstHostPort = 1U << 30;

virtio::FakeQueue::Request make_packet(Input& input) {
  // Those that open a stream and carry data come up most.
  constexpr std::array<uint16_t, 12> kOperations = {2, 2, 2, 5, 5, 5, 5, 6, 7, 4, 3, 1};
  const VsockDriver::Connection connection{{},
                                           kFirstHostPort + input.usually_below<uint32_t>(3),
                                           input.usually_below<uint32_t>(100'000),
                                           input.usually_below<uint32_t>(2)};
  auto header = VsockDriver::header_for(connection, kOperations.at(input.below(12)));
  const std::string data(input.below(input.one_in(2) ? 65'536 : 16), 'g');
  header.len = input.one_in(16) ? input.any<uint32_t>() : data.size();
  header.flags = input.usually_below<uint32_t>(4);
  std::string bytes(to_string_view(bytes_of(header)));
  if (input.one_in(16)) {
    bytes[input.below(bytes.size())] = input.any<char>();
  }
  return {{bytes, data}, {}};
}

void supervisor_step(Input& input, const Path& path, Fd& socket) {
  if (!socket) {
    socket = connect_unix(path);
    set_nonblocking(socket.get());
    send_all(socket.get(), to_bytes(encode(VsockDriver::kPort)));
    return;
  }
  std::string bytes(input.below(100'000), 'h');
  const uint32_t choice = input.below(8);
  if (choice < 4) {
    ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  } else if (choice < 6) {
    ::recv(socket.get(), bytes.data(), bytes.size(), 0);
  } else if (choice == 6) {
    ::shutdown(socket.get(), static_cast<int>(input.below(3)));
  } else {
    socket.reset();
  }
}

}  // namespace

void run(Input& input) {
  EventLoop loop;
  virtio::FakeGuest guest;
  const Path path = std::filesystem::temp_directory_path() / ("hutch-vsock-" + random_id());
  std::array<Fd, 3> sockets;
  const auto make = [&] { return std::make_unique<Vsock>(loop, listen_unix(path)); };
  const auto request = [&](size_t queue) -> virtio::FakeQueue::Request {
    if (queue == Vsock::kTransmit) {
      return make_packet(input);
    }
    return {{}, {input.below(64), input.below(8192)}};
  };
  const auto host_step = [&] { supervisor_step(input, path, sockets.at(input.below(3))); };
  drive(input, loop, guest, {make, request, host_step});
  std::filesystem::remove(path);
}

}  // namespace hutch::fuzz
