// The gateway and the secret proxy change nothing about how a connection behaves.

#include <sys/socket.h>
#include <sys/stat.h>

#include <future>
#include <latch>

#include "base/fail.h"
#include "network/descriptor_share.h"
#include "tests/unit/catch.h"
#include "tests/unit/network/secret_bed.h"

namespace hutch::network {
namespace {

using http::Exchange;
using http::Framing;

// What has arrived of a body.
std::string read_piece(http::BodyReader& body) {
  std::array<char, 256> piece{};
  body.set_timeout(kTimeout);
  return {piece.data(), body.read(piece)};
}

http::Incoming<http::Response> begin_get(http::Stream& stream) {
  http::BodyWriter(stream, request_with(kPlaceholder), Framing::none()).finish();
  return http::read_response(stream, "POST", kTimeout);
}

TEST_CASE("a refusal arrives though the server reads none of the upload") {
  SecretBed bed;
  std::latch is_read(1);
  const auto server = World::get().serve_https("one.test", [&](Exchange& exchange) {
    exchange.respond({413}, "too large");
    is_read.wait();
  });
  const auto stream = bed.connect_tls("one.test");
  const auto upload = std::async(std::launch::async, [&] {
    const std::string body(30 * kMiB, 'x');
    http::BodyWriter(*stream, request_with(kPlaceholder), Framing::of(body.size())).finish(body);
  });
  auto response = http::read_response(*stream, "POST", kTimeout);
  CHECK(response.head.status == 413);
  CHECK(response.body.read_all(kKiB) == "too large");
  is_read.count_down();
  stream->abort();
}

TEST_CASE("an answer flows during the upload, piece by piece, and trailers pass both ways") {
  SecretBed bed;
  const auto server = World::get().serve_https("one.test", [&](Exchange& exchange) {
    http::BodyWriter& writer = exchange.begin({});
    for (std::string piece; !(piece = read_piece(exchange.body())).empty();) {
      writer.write(piece);
    }
    http::Headers trailers = exchange.body().trailers();
    trailers.add("Token", kValue);
    writer.finish({}, trailers);
  });
  const auto stream = bed.connect_tls("one.test");
  http::BodyWriter request(*stream, request_with(kPlaceholder), Framing::of(std::nullopt));
  request.write("no line end.");
  auto response = http::read_response(*stream, "POST", kTimeout);
  CHECK(read_piece(response.body) == "no line end.");
  // This may begin the value, and comes once the server has fallen silent.
  request.write("s");
  CHECK(read_piece(response.body) == "s");
  request.finish(kValue.substr(1), {{"Checksum", "42"}});
  CHECK(response.body.read_all(kKiB) == kMask.substr(1));
  CHECK(response.body.trailers().find("Checksum") == "42");
  CHECK(response.body.trailers().find("Token") == kMask);
}

TEST_CASE("a body that ends with its connection has close_notify only if the server sent one") {
  SecretBed bed;
  const bool is_whole = GENERATE(true, false);
  const auto server = World::get().serve_https("one.test", [&](Exchange& exchange) {
    http::Stream& raw = exchange.take_over({200});
    raw.write("some\n", kTimeout);
    if (!is_whole) {
      raw.abort();
    }
  });
  const auto stream = bed.connect_tls("one.test");
  auto response = begin_get(*stream);
  CHECK_FALSE(response.body.is_chunked());
  CHECK(response.body.read_all(kKiB) == "some\n");
  CHECK(stream->lacks_close_notify() == !is_whole);
}

TEST_CASE("a close is passed on from either side of the secret proxy") {
  SecretBed bed;
  std::latch has_arrived(1);
  std::latch is_cancelled(1);
  const auto server = World::get().serve_https("one.test", [&](Exchange& exchange) {
    const std::stop_callback on_stop(exchange.stop_token(), [&] { is_cancelled.count_down(); });
    has_arrived.count_down();
    is_cancelled.wait();
    exchange.take_over({100}).abort();
  });
  auto stream = bed.connect_tls("one.test");
  http::BodyWriter(*stream, request_with(kPlaceholder), Framing::none()).finish();
  has_arrived.wait();
  stream->finish_writing();
  is_cancelled.wait();
  // The server has closed without an answer, and the guest gets none either.
  CHECK(error_of([&] { http::read_response(*stream, "POST", kTimeout); }).code() ==
        ErrorCode::kDisconnected);
}

TEST_CASE("a secret that is slow to read stalls no other connection") {
  SecretBed bed;
  const auto server = World::get().serve_https("one.test", bed.echo());
  const Path file = bed.hub().secrets().files().at(0).path;
  remove_file(file);
  REQUIRE(::mkfifo(file.c_str(), 0600) == 0);
  const auto stalled = bed.connect(at("203.0.113.10", 443));
  stalled->write(client_hello("one.test"), kTimeout);
  const Fd reader_has_begun = open_file(file, O_WRONLY);
  CHECK(bed.echoes(at("203.0.113.10")));
}

TEST_CASE("a helper that is stuck is waited for only once") {
  const Path stuck = World::get().folder() / "stuck-helper";
  write_file(stuck, "#!/bin/sh\nexec /bin/cat >/dev/null\n");
  REQUIRE(::chmod(stuck.c_str(), 0700) == 0);
  Helper helper(stuck);
  for (const std::chrono::seconds timeout : {std::chrono::hours(0), std::chrono::hours(1)}) {
    CHECK(error_of([&] { helper.call({HelperCommand::kMakeLink}, timeout); }).code() ==
          ErrorCode::kTimeout);
  }
}

TEST_CASE("bytes before and after an urgent one all arrive") {
  Testbed bed;
  const auto stream = bed.connect(at("203.0.113.10"));
  stream->write("before\n", kTimeout);
  CHECK(read_exactly(*stream, 7) == "before\n");
  REQUIRE(::send(stream->fd(), "!", 1, MSG_OOB) == 1);
  stream->write("after", kTimeout);
  stream->finish_writing();
  // The server does not ask for the urgent byte, and so its kernel leaves that out.
  CHECK(read_exactly(*stream, 5) == "after");
  CHECK(bed.gateway().traffic().bytes_sent == 13);
}

TEST_CASE("a sandbox's flows have only a share of the descriptors") {
  Testbed bed;
  FairShare& descriptors = *bed.hub().options().descriptors;
  const auto others = descriptors.claim_regardless(
      {"another tenant"}, descriptors.capacity() - 10 * DescriptorShare::kTcpFlow);
  std::vector<std::unique_ptr<http::Stream>> held;
  while (bed.echoes(at("203.0.113.10"))) {
    held.push_back(bed.connect(at("203.0.113.10")));
    REQUIRE(held.size() < 10);
  }
  CHECK(bed.last_reason() == DescriptorShare::kUsedUp);
  CHECK(descriptors.try_claim({"", "calls"}, 3));
}

}  // namespace
}  // namespace hutch::network
