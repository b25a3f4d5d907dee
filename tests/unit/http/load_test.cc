// What a server does about many clients, slow ones, and proxies.

#include <atomic>
#include <latch>

#include "base/fail.h"
#include "tests/unit/catch.h"
#include "tests/unit/http/test_server.h"
#include "tests/unit/new_threads.h"

namespace hutch::http {
namespace {

using namespace std::chrono_literals;

// The target is the client's name, and the answer needs no thread.
Verdict greet_by_name(const Request& request) {
  return {Reply{{200}, request.target}, request.target};
}

std::string get(Stream& stream, const std::string& target) {
  stream.write("GET " + target + " HTTP/1.1\r\n\r\n", kTimeout);
  return read_response(stream, "GET", kTimeout).body.read_all(SIZE_MAX);
}

TEST_CASE("a connection that is idle, slow or answered by the gate has no thread") {
  const TestServer server(Listener{.gate = greet_by_name}, {});
  const NewThreads threads;
  std::vector<std::unique_ptr<Stream>> streams;
  while (streams.size() < 90) {
    streams.push_back(server.connect());
    streams.push_back(server.connect());
    streams.back()->write("GET / HTTP/1.1\r\nHost: never fini", kTimeout);
    streams.push_back(server.connect());
    CHECK(get(*streams.back(), "/ann") == "/ann");
  }
  CHECK(threads.count() == 0);
}

TEST_CASE("past the limit, the client with the most waiting connections loses its oldest") {
  const TestServer server(Listener{.gate = greet_by_name}, {.max_waiting = 8});
  const auto anns = server.connect();
  get(*anns, "/ann");
  const bool is_known = GENERATE(false, true);
  std::vector<std::unique_ptr<Stream>> bobs;
  while (bobs.size() < 40) {
    bobs.push_back(server.connect());
    if (is_known) {
      get(*bobs.back(), "/bob");
    }
  }
  CHECK(get(*server.connect(), "/new") == "/new");
  CHECK(get(*anns, "/ann") == "/ann");
  CHECK(TestServer::read_to_end(*bobs.front()).empty());
  CHECK(get(*bobs.back(), "/bob") == "/bob");
}

TEST_CASE("a large reply of the gate waits for a client that does not read, and nobody else does") {
  const std::string large(8 << 20, 'x');
  const auto gate = [&](const Request& request) {
    return Verdict{Reply{{200}, request.target == "/large" ? large : "small"}};
  };
  const TestServer server(Listener{.gate = gate}, {});
  const auto slow = server.connect();
  slow->write("GET /large HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n", kTimeout);
  CHECK(get(*server.connect(), "/") == "small");
  CHECK((read_response(*slow, "GET", kTimeout).body.read_all(SIZE_MAX) == large));
  CHECK(read_response(*slow, "GET", kTimeout).body.read_all(SIZE_MAX) == "small");
}

TEST_CASE("a request that the gate puts off keeps its body") {
  std::atomic<int> asked = 0;
  const auto gate = [&](const Request&) {
    return ++asked < 3 ? Verdict{Verdict::AskAgain(), "", 1ms} : Verdict{Handler(echo_whole)};
  };
  const TestServer server(Listener{.gate = gate}, {});
  Client client([&] { return server.connect(); });
  CHECK(post(client, "kept") == "kept");
  CHECK(asked == 3);
}

TEST_CASE("a refusal reaches a client that sends a large body before it reads") {
  const auto gate = [](const Request&) -> Verdict { fail(ErrorCode::kBusy, "later"); };
  const TestServer server(Listener{.gate = gate}, {});
  Client client([&] { return server.connect(); });
  CHECK(post(client, std::string(8 << 20, 'x')) == "later\n");
}

TEST_CASE("a silent response is kept alive, and a late one begins before it is known") {
  const std::string target = GENERATE("/stream", "/late", "/late-failure");
  std::latch may_end(1);
  const TestServer server(
      [&](Exchange& exchange) {
        if (target == "/stream") {
          exchange.begin({201});
          exchange.keep_alive(".");
          may_end.wait();
          exchange.finish("end\n");
          return;
        }
        exchange.keep_alive({201}, ".");
        may_end.wait();
        if (target == "/late-failure") {
          fail(ErrorCode::kUnavailable, "end");
        }
        exchange.respond({200}, "end\n");
      },
      {.heartbeat = 1ms});
  const auto stream = server.connect();
  // A stock nginx speaks HTTP/1.0.
  stream->write(fmt::format("GET {} HTTP/1.{}\r\n\r\n", target, GENERATE(0, 1)), kTimeout);
  Incoming<Response> response = read_response(*stream, "GET", kTimeout);
  CHECK(response.head.status == 201);
  char filler = 0;
  response.body.read({&filler, 1});
  CHECK(filler == '.');
  may_end.count_down();
  const std::string rest = response.body.read_all(SIZE_MAX);
  CHECK(rest.substr(rest.find_first_not_of('.')) == "end\n");
}

TEST_CASE("an answer that comes in time keeps its own status") {
  const TestServer server([](Exchange& exchange) {
    exchange.keep_alive({200}, ".");
    fail(ErrorCode::kUnavailable, "no");
  });
  CHECK(server.converse("GET / HTTP/1.0\r\n\r\n").starts_with("HTTP/1.1 503"));
}

TEST_CASE("an HTTP/1.0 client can tell that a response was cut short") {
  const TestServer server([](Exchange& exchange) {
    exchange.begin({}).write("some");
    fail(ErrorCode::kInternal, "broken");
  });
  CHECK(error_of([&] { server.converse("GET / HTTP/1.0\r\n\r\n"); }).code() ==
        ErrorCode::kDisconnected);
}

}  // namespace
}  // namespace hutch::http
