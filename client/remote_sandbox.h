#pragma once

#include <string>
#include <vector>

#include "client/bytes.h"
#include "client/client.h"
#include "client/event_stream.h"
#include "client/listing.h"

namespace hutch::client {

struct OutputPiece {
  bool is_stderr = false;
  std::string bytes;
};

// Reads a process's output and exit from the service's event stream. For one thread at a time.
class ProcessStream {
 public:
  // Waits until the process has started.
  explicit ProcessStream(std::unique_ptr<http::Call> call);

  const std::string& id() const { return id_; }
  // The next piece of output, or nothing once the process has ended.
  std::optional<OutputPiece> next();
  // How the process ended (exitCode, signal and so on), once next() has returned nothing.
  const Json& exit() const { return exit_; }

 private:
  EventStream events_;
  std::string id_;
  Json exit_;
};

// One sandbox of a service, by its name or id. Bodies and replies are as api/openapi.yaml has them.
class RemoteSandbox {
 public:
  RemoteSandbox(Client& client, std::string name) : client_(&client), name_(std::move(name)) {}
  static RemoteSandbox create(Client& client, const Json& options,
                              const std::stop_token& stop = {});

  // The name or id that was given to the constructor. After create(), the id.
  const std::string& name() const { return name_; }

  // Any JSON route under /v1/sandboxes/{id}.
  Json request(const std::string& method, http::Target below = {}, const Json& body = {},
               const std::stop_token& stop = {}) const;

  // A GET whose answer is streamed, and a PUT whose body is.
  std::unique_ptr<http::Call> open(http::Target below) const {
    return client_->open("GET", target(std::move(below)));
  }
  Json put(http::Target below, const ByteSource& source) const {
    return client_->upload("PUT", target(std::move(below)), source);
  }

  Json exec(const Json& command) const { return request("POST", {{"exec"}}, command); }
  ProcessStream exec_streaming(const Json& command, const std::stop_token& stop = {}) const;
  // Runs code in the interpreter.
  EventStream run_code(const Json& cell) const {
    return {client_->open("POST", target({{"code"}}), cell), "the code"};
  }
  // Gives the process some input, or with no bytes closes its input. Returns whether it takes more.
  bool feed(const std::string& process, std::string_view bytes,
            const std::stop_token& stop = {}) const;

  // `query` is that of the files route: path, and perhaps mode, user, offset or length.
  void read_file(const http::Query& query, const ByteSink& sink) const;
  Json write_file(const http::Query& query, const ByteSource& source) const;
  // `query` has path, and perhaps depth or user.
  void list_files(const http::Query& query, const OnEntries& on_entries) const;

  void stop() const { request("DELETE"); }
  // Does not wait for a busy service.
  void stop_or_fail() const { require_success(*client_->send("DELETE", target({}))); }

 private:
  http::Target target(http::Target below) const;

  Client* client_;
  std::string name_;
};

// A name from a file's description, byte for byte. `field` is "path" or "linkTarget".
std::string exact_name(const Json& file, const std::string& field);

}  // namespace hutch::client
