#include <fcntl.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/vm.h"

namespace hutch::cli {

namespace {

constexpr Subcommand kSubcommands[] = {
    {"run", "Run a command in a fresh sandbox", run},
    {"create", "Create a sandbox, and print its id", create},
    {"exec", "Run a command in a sandbox", exec},
    {"shell", "Open a shell in a sandbox", shell},
    {"ssh", "Log in to a sandbox with OpenSSH", ssh},
    {"ssh-config", "Print the settings with which ssh, git, rsync and editors reach sandboxes",
     ssh_config},
    {"read", "Print a file of a sandbox", read},
    {"write", "Write a file in a sandbox, from the standard input", write},
    {"ls", "List a folder of a sandbox", ls},
    {"cp", "Copy a file or a folder into or out of a sandbox", cp},
    {"watch", "Print the changes in a folder of a sandbox", watch},
    {"ps", "List the sandboxes, or the processes of one", ps},
    {"inspect", "Print all about sandboxes, as JSON", inspect},
    {"logs", "Print what a sandbox wrote to its console", logs},
    {"stats", "Show what running sandboxes use now", stats},
    {"events", "Show or follow the record of what happened", events},
    {"console", "Open the web console, signed in", console},
    {"stop", "End sandboxes and delete their state", stop},
    {"pause", "Save sandboxes to disk and free their memory", pause},
    {"wake", "Make paused or crashed sandboxes run", wake},
    {"fork", "Make running copies of a sandbox, and print their ids", fork},
    {"update", "Change a sandbox's labels, policy or lease", update},
    {"resize", "Change a sandbox's vCPUs or memory, or grow its disk", resize},
    {"snapshot", "Save a sandbox, to create from or roll back to", snapshot},
    {"volume", "Manage disks that outlive sandboxes", volume},
    {"image", "Manage root file systems of your own", image},
    {"network", "Show or change what a sandbox may reach", network},
    {"denials", "List what a sandbox was denied, and why", denials},
    {"secret", "Manage keys that sandboxes can use and cannot read", secret},
    {"preview", "Give a port of a sandbox a web address", preview},
    {"forward", "Forward TCP ports of this machine into a sandbox", forward},
    {"usage", "Show what was used, and its price", usage},
    {"key", "Manage API keys", key},
    {"quota", "Limit what a tenant may have", quota},
    {"backup", "Write a copy of all that the service has, while it runs", backup},
    {"restore", "Unpack a backup into a new home", restore},
    {"mcp", "Serve a sandbox's tools over MCP, on the standard streams", mcp},
    {"e2b", "Switch programs that were written for E2B over to Hutch", e2b},
    {"serve", "Run the service in the foreground", serve},
    {"vm", "Run a batch job, one sandbox, or with --kernel your own kernel, with no service", vm},
    {"bundle", "Write one executable that holds Hutch and an image", make_bundle},
    {"doctor", "Check that this machine can run sandboxes", doctor},
    {"cpu-class", "Print the class of CPU that this machine offers to guests", cpu_class},
    {"bench", "Measure how quick and how small sandboxes are", bench},
    {"shutdown", "Pause every sandbox and end the service", shutdown},
};

constexpr int kFailed = 1;
constexpr int kUsageError = 2;
// `run`, `exec`, `shell` and a batch job exit with the guest command's status, so their own
// failures use 125, as env(1) does.
constexpr int kHutchFailed = 125;

// Opens /dev/null for each closed standard stream, or the first socket would get that descriptor.
void fill_standard_streams() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) {
      ::open("/dev/null", O_RDWR);
    }
  }
}

int run_program(const std::vector<std::string>& words) {
  const std::string first = words.empty() ? "" : words.front();
  const bool passes_status = first == "run" || first == "exec" || first == "shell" ||
                             (first == "vm" && is_batch_job(words));
  try {
    if (first == "--version" || first == "version") {
      print("hutch " HUTCH_VERSION "\n");
      return 0;
    }
    return dispatch(CommandLine("hutch", "", words), kSubcommands);
  } catch (const HelpShown&) {
    return 0;
  } catch (const Interrupted& interrupted) {
    die_by(interrupted.signal);
  } catch (const UsageError& error) {
    warn(error.what());
    return passes_status ? kHutchFailed : kUsageError;
  } catch (const std::exception& error) {
    warn(error.what());
    return passes_status ? kHutchFailed : kFailed;
  }
}

}  // namespace

}  // namespace hutch::cli

int main(int argc, char** argv) {
  hutch::cli::fill_standard_streams();
  return hutch::cli::run_program({argv + std::min(argc, 1), argv + argc});
}
