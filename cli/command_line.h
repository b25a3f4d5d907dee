#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "http/json.h"
#include "hutch/path.h"

namespace hutch::cli {

using http::Json;

struct FlagLine;

// The command line is wrong.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Thrown once the help has been printed.
struct HelpShown {};

// The arguments of one subcommand, which declares what it takes and then calls parse():
//
//   std::string name;
//   line.argument("NAME", name, "The sandbox");
//   line.parse();
//
// CLI11 does the parsing, in command_line.cc alone, since it is slow to compile.
class CommandLine {
 public:
  using Setter = std::function<void(const std::string& value)>;

  // `name` is such as "hutch exec".
  CommandLine(std::string name, std::string_view summary, std::vector<std::string> words);

  const std::string& name() const { return name_; }
  const std::vector<std::string>& words() const { return words_; }

  void argument(std::string name, std::string& value, std::string help);
  void optional_argument(std::string name, std::optional<std::string>& value, std::string help);
  // One or more.
  void arguments(std::string name, std::vector<std::string>& values, std::string help);
  // Any number, so that a list from $(hutch ps -q) may be empty.
  void optional_arguments(std::string name, std::vector<std::string>& values, std::string help);
  // A program and its arguments: all the rest, with or without a "--" before it.
  void command(std::vector<std::string>& words) { command_ = &words; }
  void optional_command(std::vector<std::string>& words) {
    command_ = &words;
    needs_command_ = false;
  }

  // The same, but only after a "--", so that the command is never taken for an optional argument.
  void optional_command_after_dashes(std::vector<std::string>& words) {
    optional_command(words);
    needs_dashes_ = true;
  }

  // `names` is such as "-t,--tty", and `value_name` such as "SECONDS".
  void flag(std::string names, bool& value, std::string help);
  void flag(std::string names, std::function<void()> on_given, std::string help);
  void option(std::string names, std::string value_name, std::optional<std::string>& value,
              std::string help);
  // May be given many times.
  void option(std::string names, std::string value_name, std::vector<std::string>& values,
              std::string help);
  // `set` is called for each time it is given, and may throw UsageError or Error.
  void option(std::string names, std::string value_name, Setter set, std::string help);

  // The options that are declared from now on are listed under this title.
  void group(std::string title) { group_ = std::move(title); }

  // Adds --config, which names a file that may hold any other flag: see flag_file.h. Without it,
  // the file that `fallback` gives is read if it exists. A flag on the command line replaces all of
  // that flag's lines. The values of FILE and PATH options there are relative to the file's folder.
  void flag_file(std::function<Path()> fallback, std::string help);

  void parse();

  struct Given {
    // Such as "--listen".
    std::string flag;
    // Both are empty for a flag that takes no value.
    std::string value_name;
    std::string value;
  };
  // After parse(): each flag that is on and each value of an option, from the line or the file.
  std::vector<Given> given() const;
  // After parse(): the file of flags that was read, or an empty path.
  const Path& flag_file() const { return flag_file_; }
  // After parse(): refuses any option of the group, with "OPTION PROBLEM".
  void refuse_group(std::string_view title, std::string_view problem) const;

  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  enum class Kind { kFlag, kOption, kArgument, kOptionalArgument, kArguments, kOptionalArguments };

  struct Parameter {
    Kind kind;
    std::string names;
    std::string value_name;
    std::string help;
    Setter set;
    std::string group;
    std::vector<std::string> values;
    // FILE:LINE, if the last value is from a file.
    std::string place;

    std::string flag() const;
  };

  void add(Parameter parameter);
  void take(Parameter& parameter, const std::string& value, const std::string& label) const;
  void read_flag_file();
  void take_line(const FlagLine& line);
  void take_command(std::vector<std::string> rest);

  std::string name_;
  std::string summary_;
  std::vector<std::string> words_;
  std::vector<Parameter> parameters_;
  std::string group_;
  bool needs_dashes_ = false;
  std::vector<std::string>* command_ = nullptr;
  bool needs_command_ = true;
  std::function<Path()> fallback_flag_file_;
  Path flag_file_;
};

// Throws UsageError.
double parse_number(const std::string& value);

CommandLine::Setter integer_setter(uint32_t& number, uint32_t least, uint32_t most);
// Takes a size such as 4G.
CommandLine::Setter size_setter(uint64_t& size);
// Takes HOST:PORT.
CommandLine::Setter address_setter(std::optional<std::string>& address);

// Setters that fill in a field of a request's body, whose values the service checks.
CommandLine::Setter text_field(Json& body, std::string field);
CommandLine::Setter number_field(Json& body, std::string field);
// Each KEY=VALUE becomes a member of the field.
CommandLine::Setter pair_field(Json& body, std::string field);

struct Subcommand {
  std::string_view name;
  std::string_view summary;
  // Returns the exit status.
  int (*run)(CommandLine& line);
};

// Runs the subcommand that the line's first word names. A subcommand that has subcommands of its
// own, as in `hutch snapshot list`, calls this again.
int dispatch(const CommandLine& line, std::span<const Subcommand> subcommands);

}  // namespace hutch::cli
