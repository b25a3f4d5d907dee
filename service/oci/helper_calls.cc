#include "service/oci/helper_calls.h"

#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <future>

#include "base/child.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "bundle/reader.h"
#include "service/oci/helper_protocol.h"

namespace hutch::oci {
namespace {

// What the helper says is escaped already, unless a layer has taken the helper over.
std::string printable(std::string_view message) {
  std::string text;
  for (size_t end = 0; (end = message.find_first_of("\"\\")) != message.npos;) {
    text += escape(message.substr(0, end)) + message[end];
    message.remove_prefix(end + 1);
  }
  return text + escape(message);
}

class HelperProcess {
 public:
  HelperProcess(const Path& helper, std::vector<std::string> arguments, std::vector<int> inputs)
      : child_(launch_of(helper, std::move(arguments), std::move(inputs))) {
    output_.writer.reset();
    errors_.writer.reset();
  }

  void kill() const { child_.signal_group(SIGKILL); }
  void await_output(const std::stop_token& stop) const {
    wait_ready(output_.reader.get(), POLLIN, kNoDeadline, stop);
  }
  void read_output(const Sink& sink) const { read_in_chunks(output_.reader.get(), sink); }

  // Once the output has ended. A helper that closes its output and stays is killed.
  std::optional<Error> finish() {
    if (!wait_ready(child_.pidfd(), POLLIN, Clock::now() + std::chrono::minutes(1))) {
      kill();
    }
    const int status = child_.wait();
    if (status == 0) {
      return std::nullopt;
    }
    std::string reason(kMaxReasonSize, '\0');
    reason.resize(read_some(errors_.reader.get(), to_mutable_bytes(reason)));
    return Error(status == kExitOverLimit ? ErrorCode::kLimitExceeded : ErrorCode::kInvalidArgument,
                 reason.empty() ? fmt::format("hutch-image ended with status {}", status)
                                : printable(trim(reason)));
  }

  void run(const Sink& sink) {
    read_output(sink);
    if (const std::optional<Error> failure = finish()) {
      throw Error(*failure);
    }
  }

 private:
  static constexpr size_t kMaxReasonSize = 2000;

  // The first of `inputs` is standard input.
  Launch launch_of(const Path& helper, std::vector<std::string> arguments,
                   std::vector<int> inputs) {
    if (bundle::is_inside(helper)) {
      fail(ErrorCode::kUnsupported,
           "a bundle cannot pull, build or import images. Do that with an installed Hutch, and "
           "bundle the result");
    }
    set_nonblocking(errors_.writer.get());
    arguments.insert(arguments.begin(), helper);
    inputs.insert(inputs.begin() + 1, {output_.writer.get(), errors_.writer.get()});
    return {
        .arguments = std::move(arguments), .fds = std::move(inputs), .inherits_environment = false};
  }

  Pipe output_ = make_pipe();
  Pipe errors_ = make_pipe();
  Child child_;
};

}  // namespace

void convert_tar(const Path& helper, const Source& tar, uint64_t allowance, const Sink& layer) {
  // A socket and not a pipe, since a write to it raises no SIGPIPE.
  std::pair<Fd, Fd> input = make_socket_pair();
  HelperProcess process(helper, {"layer", std::to_string(allowance)}, {input.second.get()});
  input.second.reset();
  const int near = input.first.get();
  std::future<void> reading = std::async(std::launch::async, [&] {
    // Whichever way this ends, the other thread must not wait for the helper to take more.
    const std::shared_ptr<void> wake(nullptr, [&](void*) { ::shutdown(near, SHUT_WR); });
    process.read_output(layer);
  });
  std::optional<Error> failure;
  const auto finish = [&] {
    ::shutdown(near, SHUT_WR);
    reading.get();
    failure = process.finish();
    if (failure && failure->code() == ErrorCode::kLimitExceeded) {
      throw Error(*failure);
    }
  };
  try {
    tar([&](Bytes bytes) {
      try {
        if (reading.valid()) {
          send_all(near, bytes);
        }
      } catch (const Error&) {
        finish();
      }
    });
    if (reading.valid()) {
      finish();
    }
  } catch (...) {
    process.kill();
    throw;
  }
  if (failure) {
    throw Error(*failure);
  }
}

void export_tar(const Path& helper, int layer, const Sink& tar) {
  HelperProcess(helper, {"tar"}, {layer}).run(tar);
}

void merge_layers(const Path& helper, std::span<const int> layers, const std::string& kinds,
                  std::string_view config, const Sink& image, const std::stop_token& stop) {
  const Fd config_file = make_memory_file(config);
  check(::lseek(config_file.get(), 0, SEEK_SET), "rewind a file");
  std::vector<int> inputs{config_file.get()};
  inputs.insert(inputs.end(), layers.begin(), layers.end());
  HelperProcess process(helper, {"image", kinds}, std::move(inputs));
  process.await_output(stop);
  process.run(image);
}

}  // namespace hutch::oci
