#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/flag_file.h"
#include "cli/output.h"

namespace hutch::cli {

namespace {

// CLI11 does not know about a trailing command, and would leave it out.
class Formatter : public CLI::Formatter {
 public:
  explicit Formatter(std::string_view command) : command_(command) { column_width(32); }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    std::string usage = CLI::Formatter::make_usage(app, std::move(name));
    return usage.insert(usage.size() - 1, command_);
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }

 private:
  std::string_view command_;
};

bool is_on(const std::string& word) {
  return word != "false" && word != "0";
}

}  // namespace

CommandLine::CommandLine(std::string name, std::string_view summary, std::vector<std::string> words)
    : name_(std::move(name)), summary_(summary), words_(std::move(words)) {}

void CommandLine::add(Parameter parameter) {
  parameter.group = group_;
  parameters_.push_back(std::move(parameter));
}

void CommandLine::argument(std::string name, std::string& value, std::string help) {
  add({Kind::kArgument, std::move(name), "", std::move(help),
       [&value](const std::string& word) { value = word; }});
}

void CommandLine::optional_argument(std::string name, std::optional<std::string>& value,
                                    std::string help) {
  add({Kind::kOptionalArgument, std::move(name), "", std::move(help),
       [&value](const std::string& word) { value = word; }});
}

void CommandLine::arguments(std::string name, std::vector<std::string>& values, std::string help) {
  add({Kind::kArguments, std::move(name), "", std::move(help),
       [&values](const std::string& word) { values.push_back(word); }});
}

void CommandLine::optional_arguments(std::string name, std::vector<std::string>& values,
                                     std::string help) {
  arguments(std::move(name), values, std::move(help));
  parameters_.back().kind = Kind::kOptionalArguments;
}

void CommandLine::flag(std::string names, bool& value, std::string help) {
  add({Kind::kFlag, std::move(names), "", std::move(help),
       [&value](const std::string& word) { value = is_on(word); }});
}

void CommandLine::flag(std::string names, std::function<void()> on_given, std::string help) {
  const auto set = [on_given = std::move(on_given)](const std::string& word) {
    if (is_on(word)) {
      on_given();
    }
  };
  add({Kind::kFlag, std::move(names), "", std::move(help), set});
}

void CommandLine::option(std::string names, std::string value_name, Setter set, std::string help) {
  add({Kind::kOption, std::move(names), std::move(value_name), std::move(help), std::move(set)});
}

void CommandLine::option(std::string names, std::string value_name,
                         std::optional<std::string>& value, std::string help) {
  const auto set = [&value](const std::string& word) { value = word; };
  option(std::move(names), std::move(value_name), set, std::move(help));
}

void CommandLine::option(std::string names, std::string value_name,
                         std::vector<std::string>& values, std::string help) {
  const auto append = [&values](const std::string& word) { values.push_back(word); };
  option(std::move(names), std::move(value_name), append, std::move(help));
}

void CommandLine::flag_file(std::function<Path()> fallback, std::string help) {
  const auto set = [this](const std::string& value) {
    if (!flag_file_.empty() || value.empty()) {
      throw UsageError("give one file, on the command line");
    }
    flag_file_ = value;
  };
  option("--config", "FILE", set, std::move(help));
  fallback_flag_file_ = std::move(fallback);
}

std::string CommandLine::Parameter::flag() const {
  const size_t dashes = names.find("--");
  return dashes == std::string::npos ? "" : names.substr(dashes, names.find(',', dashes) - dashes);
}

std::vector<CommandLine::Given> CommandLine::given() const {
  std::vector<Given> given;
  for (const Parameter& parameter : parameters_) {
    if (parameter.kind == Kind::kOption) {
      for (const std::string& value : parameter.values) {
        given.push_back({parameter.flag(), parameter.value_name, value});
      }
    } else if (parameter.kind == Kind::kFlag && !parameter.values.empty() &&
               is_on(parameter.values.back())) {
      given.push_back({parameter.flag()});
    }
  }
  return given;
}

// A flag that the problem names may be in a file, where the user would not think to look.
void CommandLine::refuse(std::string_view problem) const {
  std::string text(problem);
  for (const Parameter& parameter : parameters_) {
    const std::string flag = parameter.flag();
    if (!parameter.place.empty() && !problem.starts_with(flag_file_.native() + ":") &&
        problem.find(flag) != std::string_view::npos) {
      text += fmt::format("; {} is set at {}", flag, parameter.place);
    }
  }
  throw UsageError(text + "; see `" + name_ + " --help`");
}

void CommandLine::refuse_group(std::string_view title, std::string_view problem) const {
  for (const Parameter& parameter : parameters_) {
    if (parameter.group == title && !parameter.values.empty()) {
      refuse(parameter.names.substr(parameter.names.find("--")) + " " + std::string(problem));
    }
  }
}

void CommandLine::parse() {
  CLI::App app(summary_, name_);
  const std::string_view command = needs_command_ ? " -- COMMAND..." : " [-- COMMAND...]";
  app.formatter(std::make_shared<Formatter>(command_ != nullptr ? command : ""));
  app.set_help_flag("-h,--help", "Show this help");
  app.prefix_command(command_ != nullptr && !needs_dashes_);
  std::vector<CLI::Option*> options;
  for (const Parameter& parameter : parameters_) {
    const Kind kind = parameter.kind;
    CLI::Option* const option =
        kind == Kind::kFlag ? app.add_flag(parameter.names, parameter.help)
                            : app.add_option(parameter.names, CLI::callback_t(), parameter.help);
    option->type_name(parameter.value_name)->take_all();
    option->required(kind == Kind::kArgument || kind == Kind::kArguments);
    if (kind == Kind::kArguments || kind == Kind::kOptionalArguments) {
      option->expected(1, -1)->allow_extra_args();
    }
    if (!parameter.group.empty()) {
      option->group(parameter.group);
    }
    options.push_back(option);
  }
  const auto dashes = needs_dashes_ ? std::ranges::find(words_, "--") : words_.end();
  try {
    app.parse(std::vector(std::reverse_iterator(dashes), words_.rend()));
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    throw HelpShown();
  } catch (const CLI::ParseError& error) {
    refuse(error.what());
  }
  for (size_t index = 0; index < options.size(); ++index) {
    for (const std::string& value : options[index]->results()) {
      take(parameters_[index], value, options[index]->get_name());
    }
  }
  read_flag_file();
  if (command_ != nullptr) {
    take_command(needs_dashes_ ? std::vector(dashes, words_.end()) : app.remaining());
  }
}

void CommandLine::take(Parameter& parameter, const std::string& value,
                       const std::string& label) const {
  try {
    parameter.set(value);
  } catch (const UsageError& error) {
    refuse(label + ": " + error.what());
  } catch (const Error& error) {
    refuse(label + ": " + error.what());
  }
  parameter.values.push_back(value);
}

void CommandLine::read_flag_file() try {
  // Throws if the folder is closed to this user, since the file might hold a mandatory proxy.
  if (flag_file_.empty() && fallback_flag_file_ && file_exists(fallback_flag_file_())) {
    flag_file_ = fallback_flag_file_();
  }
  if (!flag_file_.empty()) {
    for (const FlagLine& line : parse_flag_file(read_file(flag_file_), flag_file_.native())) {
      take_line(line);
    }
  }
} catch (const Error& error) {
  refuse(error.what());
}

void CommandLine::take_line(const FlagLine& line) {
  const std::string place = fmt::format("{}:{}", flag_file_.native(), line.number);
  const std::string label = place + ": " + line.flag;
  const auto parameter = std::ranges::find(parameters_, line.flag, &Parameter::flag);
  if (parameter == parameters_.end() || line.flag == "--config") {
    refuse(fmt::format("{}: there is no flag {} for this file", place, line.flag));
  }
  std::string value = line.value.value_or("true");
  if (parameter->kind == Kind::kFlag) {
    const std::optional<bool> is_set = parse_switch(value);
    if (!is_set) {
      refuse(label + " takes true, false or no value");
    }
    value = *is_set ? "true" : "false";
  } else if (!line.value) {
    refuse(fmt::format("{} needs a value, {}", label, parameter->value_name));
  } else if ((parameter->value_name == "FILE" || parameter->value_name == "PATH") &&
             !value.empty()) {
    value = flag_file_.parent_path() / value;
  }
  const bool is_on_command_line = !parameter->values.empty() && parameter->place.empty();
  if (!is_on_command_line) {
    take(*parameter, value, label);
    parameter->place = place;
  }
}

void CommandLine::take_command(std::vector<std::string> rest) {
  if (!rest.empty() && rest.front() == "--") {
    rest.erase(rest.begin());
  } else if (!rest.empty() && rest.front().starts_with('-')) {
    refuse("there is no option " + rest.front());
  }
  if (rest.empty() && needs_command_) {
    refuse("a command is required");
  }
  *command_ = std::move(rest);
}

}  // namespace hutch::cli
