#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int create(CommandLine& line) {
  Json options = Json::Object();
  std::optional<std::string> name;
  bool reuse = false;
  bool as_json = false;
  line.optional_argument("NAME", name, "A name to call it by");
  add_sandbox_options(line, options);
  add_environment_option(line, options);
  add_user_option(line, options);
  add_lease_option(line, options);
  line.flag("--reuse", reuse, "If a sandbox has the name, take it as it is");
  line.flag("--json", as_json, "Print all about it, as JSON");
  line.parse();
  options.set("name", name);
  options.set("getOrCreate", reuse);

  client::Client service = connect();
  print_created(create_with_progress(service, options), as_json);
  return 0;
}

}  // namespace hutch::cli
