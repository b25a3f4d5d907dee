#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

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

void CommandLine::refuse(std::string_view problem) const {
  throw UsageError(std::string(problem) + "; see `" + name_ + " --help`");
}

void CommandLine::refuse_group(std::string_view title, std::string_view problem) const {
  for (const Parameter& parameter : parameters_) {
    if (parameter.group == title && parameter.is_given) {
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
      parameters_[index].is_given = true;
      try {
        parameters_[index].set(value);
      } catch (const UsageError& error) {
        refuse(options[index]->get_name() + ": " + error.what());
      }
    }
  }
  if (command_ != nullptr) {
    take_command(needs_dashes_ ? std::vector(dashes, words_.end()) : app.remaining());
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
