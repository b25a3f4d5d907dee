#include "http/server.h"

#include <unistd.h>

#include <filesystem>
#include <future>
#include <latch>

#include "base/unix_socket.h"
#include "hutch/error.h"
#include "tests/unit/catch.h"
#include "tests/unit/http/test_server.h"

namespace hutch::http {
namespace {

using namespace std::chrono_literals;

void wait_for_stop(const std::stop_token& stop) {
  std::latch stopped(1);
  const std::stop_callback on_stop(stop, [&] { stopped.count_down(); });
  stopped.wait();
}

TEST_CASE("one connection carries many requests") {
  TestServer server(echo_whole);
  int dials = 0;
  Client client([&] {
    ++dials;
    return server.connect();
  });
  const std::string large(3 << 20, 'x');
  CHECK(post(client, "one") == "one");
  CHECK(post(client, "").empty());
  CHECK((post(client, large) == large));
  CHECK(dials == 1);
}

TEST_CASE("pipelined requests are answered in order") {
  const TestServer server(echo_whole);
  CHECK(server.converse("POST / HTTP/1.1\r\nContent-Length: 1\r\n\r\na"
                        "POST / HTTP/1.1\r\nContent-Length: 1\r\nConnection: close\r\n\r\nb") ==
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\na"
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 1\r\n\r\nb");
}

TEST_CASE("each piece of a body arrives when it is sent, in both directions") {
  const TestServer server(echo);
  Client client([&] { return server.connect(); });
  Call call(client, {"POST", "/"}, Framing::of(std::nullopt));
  std::array<char, 16> piece{};
  for (const std::string_view word : {"first", "second"}) {
    call.request().write(word);
    CHECK(std::string_view(piece.data(), call.response(kTimeout).body.read(piece)) == word);
  }
  call.request().finish();
  CHECK(call.response().body.read(piece) == 0);
}

TEST_CASE("an HTTP/1.0 client gets a streamed body without chunks, and HEAD gets none") {
  const TestServer server(echo);
  CHECK(server.converse("POST / HTTP/1.0\r\nContent-Length: 2\r\n\r\nhi") ==
        "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhi");
  CHECK(server.converse("HEAD / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi").ends_with("\r\n\r\n"));
}

TEST_CASE("a client that expects 100 Continue is told to go ahead") {
  const TestServer server(echo_whole);
  const auto stream = server.connect();
  stream->write("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n", kTimeout);
  REQUIRE(stream->fill(kTimeout));
  CHECK(stream->buffered() == "HTTP/1.1 100 Continue\r\n\r\n");
  stream->write("hi", kTimeout);
  CHECK(read_response(*stream, "PUT", kTimeout).body.read_all(2) == "hi");
}

TEST_CASE("bad requests are refused with a status") {
  const TestServer server(echo_whole, {.head_timeout = 50ms});
  const auto status = [&](const std::string& request) {
    return server.converse(request).substr(9, 3);
  };
  CHECK(status("not http at all\r\n\r\n") == "400");
  CHECK(status("POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n") == "400");
  CHECK(status("POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n") == "400");
  CHECK(status("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n") == "400");
  CHECK(status("POST / HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n") == "413");
  CHECK(status("GET / HTTP/1.1\r\nHost: never finished") == "408");
}

TEST_CASE("an endless head is refused") {
  const TestServer server(echo_whole);
  CHECK(server.converse("GET / HTTP/1.1\r\nX: " + std::string(1 << 20, 'x'))
            .starts_with("HTTP/1.1 413"));
}

TEST_CASE("an idle connection is closed") {
  const TestServer server(echo_whole, {.idle_timeout = 10ms});
  CHECK(server.converse("").empty());
}

TEST_CASE("a handler's exception is a refusal before the answer starts, and cuts it short after") {
  const TestServer server([](Exchange& exchange) {
    BodyWriter& writer = exchange.begin({});
    if (exchange.body().read_all(16) == "late") {
      writer.write("some");
    }
    throw std::runtime_error("broken");
  });
  Client client([&] { return server.connect(); });
  CHECK(post(client, "early") == "broken\n");
  CHECK_THROWS_AS(post(client, "late"), Error);
}

TEST_CASE("the stop token fires when the client gives up") {
  std::latch entered(1);
  std::latch cancelled(1);
  const TestServer server([&](Exchange& exchange) {
    entered.count_down();
    wait_for_stop(exchange.stop_token());
    cancelled.count_down();
  });
  Client client([&] { return server.connect(); });
  const std::stop_source give_up;
  Call call(client, {"GET", "/"}, Framing::none(), give_up.get_token());
  call.request().finish();
  entered.wait();
  give_up.request_stop();
  CHECK_THROWS_AS(call.response(kTimeout), Error);
  cancelled.wait();
}

TEST_CASE("shutdown closes idle connections and lets a request finish") {
  std::latch entered(1);
  std::latch may_finish(1);
  TestServer server([&](Exchange& exchange) {
    entered.count_down();
    may_finish.wait();
    exchange.respond({}, "done");
  });
  const auto idle = server.connect();
  auto reply = std::async([&] { return server.converse("GET / HTTP/1.1\r\n\r\n"); });
  entered.wait();
  const std::jthread closer([&] { server.server().shutdown(60s); });
  CHECK(TestServer::read_to_end(*idle).empty());
  may_finish.count_down();
  CHECK(reply.get().ends_with("Connection: close\r\nContent-Length: 4\r\n\r\ndone"));
}

TEST_CASE("shutdown cancels a request that outlasts the grace") {
  std::latch entered(1);
  TestServer server([&](Exchange& exchange) {
    entered.count_down();
    wait_for_stop(exchange.stop_token());
    exchange.body().read_all(1);
  });
  auto reply =
      std::async([&] { return server.converse("PUT / HTTP/1.1\r\nContent-Length: 1\r\n\r\n"); });
  entered.wait();
  server.server().shutdown(1ms);
  CHECK(reply.get().empty());
  CHECK_THROWS_AS(server.connect(), Error);
}

TEST_CASE("a connection taken over is relayed with its early bytes and its half-close") {
  StreamPair backend;
  const TestServer server([&](Exchange& exchange) {
    relay(exchange.take_over({101, {{"Upgrade", "test"}}}), backend.near, exchange.stop_token());
  });
  const auto stream = server.connect();
  stream->write("GET / HTTP/1.1\r\nUpgrade: test\r\n\r\nearly", kTimeout);
  CHECK(read_response(*stream, "GET", kTimeout).head.status == 101);
  stream->finish_writing();
  CHECK(TestServer::read_to_end(backend.far) == "early");
  backend.far.write("late", kTimeout);
  backend.far.finish_writing();
  CHECK(TestServer::read_to_end(*stream) == "late");
}

TEST_CASE("a Unix socket is private, may lie deep, and is replaced only when dead") {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("hutch-http-" + std::to_string(getpid()));
  const fs::path path = root / std::string(150, 'd') / "api.sock";
  fs::create_directories(path.parent_path());
  {
    const Fd listener = listen_privately(path);
    CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK_NOTHROW(connect_unix(path));
    CHECK_THROWS_AS(listen_privately(path), Error);
  }
  CHECK_THROWS_AS(connect_unix(path), Error);
  CHECK_NOTHROW(listen_privately(path));
  fs::remove_all(root);
}

}  // namespace
}  // namespace hutch::http
