#pragma once

#include <functional>
#include <stop_token>

#include "api/e2b/recipe.h"
#include "api/e2b/templates.h"
#include "hutch/process_types.h"

namespace hutch::api::e2b {

// Does a template's steps in a sandbox, and keeps the settings that they change.
class TemplateGuest {
 public:
  using Print = std::function<void(std::string_view line)>;

  TemplateGuest(Sandbox& sandbox, TemplateSettings settings, Print print, std::stop_token stop)
      : sandbox_(sandbox),
        settings_(std::move(settings)),
        print_(std::move(print)),
        stop_(std::move(stop)) {}

  const TemplateSettings& settings() const { return settings_; }

  // Gives an image the account and the programs that E2B adds to each. Returns false if some
  // programs could not be installed, which fails no build.
  bool provision() const;
  void run(const std::string& line, const std::string& user) const;
  // `archive` is a tar, which may be compressed.
  void copy(const Step& step, int archive) const;
  // For ENV, WORKDIR and USER. Doing one again on its own result changes no file.
  void set(const Step& step);
  void open_folders() const;
  // Starts the start command, and returns once the ready command has passed.
  void start() const;

 private:
  Command login_shell(const std::string& line, const std::string& user) const;
  ExitStatus follow(Command command) const;
  void run_as_root(const char* script, const std::vector<std::string>& arguments) const;
  std::string expand(const std::string& value) const;

  Sandbox& sandbox_;
  TemplateSettings settings_;
  Print print_;
  std::stop_token stop_;
};

}  // namespace hutch::api::e2b
