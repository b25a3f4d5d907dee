#include "base/child.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "bench/scenarios/scenarios.h"

namespace hutch::bench {
namespace {

// A hundred to a folder, of 0.1 to 4 KiB each.
void make_small_files(const Path& top, uint64_t count) {
  for (uint64_t number = 0; number < count; ++number) {
    const Path folder = top / std::to_string(number / 100);
    std::filesystem::create_directories(folder);
    std::string contents(100 + number * 997 % 4000, '\0');
    fill_random(to_mutable_bytes(contents));
    replace_file(folder / fmt::format("file-{}.txt", number), contents, Durability::kCached);
  }
}

// Runs a shell line in `folder`, with `hutch` as $0 and the guest's id as $1.
void run_client_line(const Remote& remote, const Path& folder, const char* line) {
  const client::ServiceAddress& address = remote.address;
  const Fd nothing = open_file("/dev/null", O_RDWR);
  Child shell(
      {.arguments = {"sh", "-c", line, executable_path(), remote.sandbox.name()},
       .fds = {nothing.get(), nothing.get(), nothing.get()},
       .directory = folder,
       .environment = {
           "HUTCH_URL=" + address.url, "HUTCH_API_KEY=" + address.api_key,
           "HUTCH_CA_FILE=" +
               (address.ca_file ? std::filesystem::absolute(*address.ca_file).native() : "")}});
  if (const int status = shell.wait(); status != 0) {
    fail(ErrorCode::kInternal, "{} exited with {}", quote(line), status);
  }
}

}  // namespace

// Each way has a new guest, and must bring back the files that it took.
void copy_folder(Trial& trial) {
  if (!trial.traits().is_service || !trial.has("tar")) {
    return;
  }
  struct Way {
    std::string name;
    const char* in;
    const char* out;
  };
  const uint64_t count = trial.scaled(10'000);
  const TemporaryFolder here;
  make_small_files(here.path() / "files", count);
  for (const Way& way : {Way{"cp", R"("$0" cp files "$1:")", R"("$0" cp "$1:files" back)"},
                         Way{"tar", R"(tar -c files | "$0" exec "$1" -- tar -x)",
                             R"("$0" exec "$1" -- tar -c files | tar -x -C back)"}}) {
    const std::unique_ptr<Guest> guest = trial.subject().create();
    const Remote remote = guest->remote().value();
    const TemporaryFolder back(here.path() / "back");
    const auto time = [&](const std::string& direction, const char* line) {
      trial.recorder().time(
          duration(way.name + "_" + direction,
                   fmt::format("copying {} files {} with {}", count, direction, way.name)),
          [&] { run_client_line(remote, here.path(), line); });
    };
    time("in", way.in);
    guest->run({"sync"});
    time("out", way.out);
    run_client_line(remote, here.path(), "diff -r files back/files");
  }
}

}  // namespace hutch::bench
