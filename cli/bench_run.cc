#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/io.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "bench/this_machine.h"
#include "cli/bench.h"
#include "cli/output.h"

namespace hutch::cli {

namespace {

std::vector<uint32_t> parse_concurrency(const std::string& list) {
  std::set<uint32_t> levels;
  for (const std::string_view item : split(list, ',')) {
    uint32_t clients = 0;
    integer_setter(clients, 1, 100)(std::string(item));
    levels.insert(clients);
  }
  if (levels.empty()) {
    throw UsageError("give a number of clients, or a list such as 1,2,4,8");
  }
  return {levels.begin(), levels.end()};
}

// As a POSIX shell reads it back.
std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("%+,-./:=@_").find(letter) != std::string_view::npos;
  };
  return !word.empty() && std::ranges::all_of(word, is_plain) ? std::string(word)
                                                              : shell_quoted(word);
}

}  // namespace

ReportFile::ReportFile(const std::optional<std::string>& path)
    : file_(path ? open_file(*path, O_WRONLY | O_CREAT, 0644) : Fd()) {}

void ReportFile::write(const std::function<std::string()>& contents) const {
  if (file_) {
    const std::string text = contents();
    write_all(file_.get(), to_bytes(text));
    // A pipe has no size.
    if (file_size(file_.get()) > text.size()) {
      resize_file(file_.get(), text.size());
    }
  }
}

BenchFlags::BenchFlags(CommandLine& line) {
  line.option("--rounds", "N", integer_setter(rounds, 1, 100000), "Samples of each figure (20)");
  line.option(
      "--count-rounds", "N",
      [this](const std::string& text) { integer_setter(count_rounds.emplace(), 0, 100000)(text); },
      "More rounds, to count exits, faults and system calls (a tenth as many)");
  line.option(
      "--concurrency", "N,...",
      [this](const std::string& list) { concurrency = parse_concurrency(list); },
      "Clients at once, or several such numbers (1)");
  line.flag("--json", as_json, "Print JSON, with every sample");
  line.option("--html", "FILE", html, "Also write a page that plots every sample");
  line.option("--trace", "FILE", trace, "Also write a trace that Perfetto opens");
}

bench::Schedule BenchFlags::schedule() const {
  return {rounds, count_rounds.value_or((rounds + 9) / 10), concurrency};
}

BenchRun::BenchRun(const CommandLine& line, const BenchFlags& flags)
    : line_(line), flags_(flags), html_(flags.html), trace_(flags.trace) {}

void BenchRun::show(const std::string& text) const {
  if (::isatty(STDERR_FILENO) != 0) {
    std::fputs(("\r\033[K" + text).c_str(), stderr);
  }
}

void BenchRun::measure(const std::vector<bench::Entrant>& entrants, Json setting) const {
  std::string command_line = line_.name();
  for (const std::string& word : line_.words()) {
    command_line += ' ' + shell_word(word);
  }
  setting.set("commit", bench::build_commit());
  setting.set("date", format_time(std::chrono::system_clock::now()));
  setting.set("commandLine", command_line);
  setting.set("machine", bench::describe_this_machine());

  // The signal is left pending, so that every client's thread sees it.
  const auto progress = [&](double done, std::string_view step) {
    if (wait_ready(signals_.fd(), POLLIN, Clock::now())) {
      throw Interrupted();
    }
    show(fmt::format("[{:20}] {}", std::string(static_cast<size_t>(done * 20), '#'), step));
  };
  bench::Outcome outcome = bench::run(entrants, flags_.schedule(), progress);
  show("");
  const bench::Report report{std::move(setting), outcome.rounds, std::move(outcome.levels),
                             std::move(outcome.reference)};
  const bool has_figures = !report.levels.front().results.front().measurements.all().empty();
  if (report.rounds > 0 && has_figures) {
    print(flags_.as_json ? bench::to_json(report).dump(2) + '\n' : bench::to_table(report));
    html_.write([&] { return bench::to_html(report); });
    trace_.write([&] { return bench::to_trace(report).dump(); });
  }
  if (wait_ready(signals_.fd(), POLLIN, Clock::now())) {
    throw Interrupted{signals_.next()};
  }
  if (outcome.failure) {
    std::rethrow_exception(outcome.failure);
  }
  if (!has_figures) {
    throw UsageError(
        "nothing was measured: these scenarios need a program that the image lacks, or root on "
        "the service's own host");
  }
}

}  // namespace hutch::cli
