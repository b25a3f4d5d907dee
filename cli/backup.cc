#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/fail.h"
#include "base/random.h"
#include "base/size.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/signals.h"

namespace hutch::cli {

namespace {

// A proxy may pass on an answer that broke off as though it were whole.
void download_tar(client::Client& service, int file) {
  const std::string end_of_tar(1024, '\0');
  const std::unique_ptr<http::Call> call = service.open("POST", {{"v1", "backups"}});
  const client::ByteSink write = client::write_to(file);
  std::string buffer(kMiB, '\0');
  std::string tail;
  while (const size_t size = call->response().body.read(buffer)) {
    const std::string_view bytes(buffer.data(), size);
    write(bytes);
    tail += bytes.substr(size - std::min(size, end_of_tar.size()));
    tail.erase(0, tail.size() - std::min(tail.size(), end_of_tar.size()));
  }
  if (tail != end_of_tar) {
    client::fail_broken_off();
  }
}

}  // namespace

int backup(CommandLine& line) {
  std::string name;
  line.argument("FILE", name, "The tar to write, or - for the standard output");
  line.parse();

  if (name == "-") {
    if (::isatty(STDOUT_FILENO) != 0) {
      line.refuse("a backup is not for a terminal: name a file, or redirect the output");
    }
    client::Client service = connect();
    download_tar(service, STDOUT_FILENO);
    return 0;
  }
  const Path path = std::filesystem::weakly_canonical(std::filesystem::absolute(name));
  if (file_exists(path) && !std::filesystem::is_regular_file(path)) {
    line.refuse(fmt::format("{} is not a file: name one, as in hutch.tar", quote(name)));
  }
  client::Client service = connect();
  // An older backup stays until this one is whole.
  const Path draft = fmt::format("{}.{}.draft", path.native(), random_id());
  const Signals signals{SIGINT, SIGTERM, SIGHUP};
  const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  const std::shared_ptr<void> tidy(nullptr, [&](void*) { ::unlink(draft.c_str()); });
  const std::jthread on_signal([&](const std::stop_token& stop) {
    if (const int signal = signals.next(stop)) {
      ::unlink(draft.c_str());
      die_by(signal);
    }
  });
  download_tar(service, file.get());
  sync_file(file.get());
  rename_file(draft, path);
  sync_directory(path.parent_path());
  return 0;
}

}  // namespace hutch::cli
