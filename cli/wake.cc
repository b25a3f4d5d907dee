#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

int wake(CommandLine& line) {
  std::vector<std::string> names;
  bool cold = false;
  bool last_save = false;
  line.optional_arguments("NAME", names, kSandboxHelp);
  line.flag("--cold", cold, "Boot its disk afresh: the files stay, and the processes go");
  line.flag("--last-save", last_save,
            "After a crash, return to its last pause, fork or snapshot. The newer disk becomes a "
            "snapshot, whose id is printed");
  line.parse();
  if (cold && last_save) {
    line.refuse("--cold and --last-save cannot both be given");
  }

  client::Client service = connect();
  return for_each_name(names, [&](const std::string& name) {
    const Json body = Json::Object{{last_save ? "lastSave" : "cold", cold || last_save}};
    const Json woken = client::RemoteSandbox(service, name).request("POST", {{"wake"}}, body);
    if (!woken["keptSnapshot"].is_null()) {
      print(printable(woken["keptSnapshot"].text()) + "\n");
    }
  });
}

}  // namespace hutch::cli
