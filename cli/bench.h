#pragma once

#include "bench/report/report.h"
#include "cli/command_line.h"
#include "cli/signals.h"

// The three things that `hutch bench` can do, each with its own options, and what they share.
namespace hutch::cli {

int bench_sandboxes(CommandLine& line);
// With --kernel.
int bench_kernel(CommandLine& line);
// After the word "compare".
int bench_compare(CommandLine& line);

// A file that a flag may name. It is opened before the work that fills it, so that a bad path does
// not waste a whole run, and keeps its old contents until write().
class ReportFile {
 public:
  explicit ReportFile(const std::optional<std::string>& path);

  // Calls `contents` only if the flag was given.
  void write(const std::function<std::string()>& contents) const;

 private:
  Fd file_;
};

// The flags for a run's rounds and its report.
struct BenchFlags {
  explicit BenchFlags(CommandLine& line);

  bench::Schedule schedule() const;

  uint32_t rounds = bench::Schedule().rounds;
  std::optional<uint32_t> count_rounds;
  // Ascending.
  std::vector<uint32_t> concurrency{1};
  bool as_json = false;
  std::optional<std::string> html;
  std::optional<std::string> trace;
};

// One run, from its progress line to its report. It holds back SIGINT, SIGTERM and SIGHUP, so make
// it before any thread or guest.
class BenchRun {
 public:
  BenchRun(const CommandLine& line, const BenchFlags& flags);
  BenchRun(const BenchRun&) = delete;
  BenchRun& operator=(const BenchRun&) = delete;
  ~BenchRun() { show(""); }

  // Replaces the progress line, which is shown only on a terminal.
  void show(const std::string& text) const;

  // Runs the rounds and prints the report. Then throws what ended the run early, if anything did.
  // `setting` describes the subject, and gets the date, the command line and this machine added.
  void measure(const std::vector<bench::Entrant>& entrants, Json setting) const;

 private:
  const CommandLine& line_;
  const BenchFlags& flags_;
  ReportFile html_;
  ReportFile trace_;
  Signals signals_{{SIGINT, SIGTERM, SIGHUP}};
};

}  // namespace hutch::cli
