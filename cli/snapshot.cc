#include <array>

#include "base/size.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

namespace {

constexpr const char* kSnapshotHelp = "The snapshot's name or id";

int create_snapshot(CommandLine& line) {
  std::string sandbox;
  std::optional<std::string> name;
  bool as_json = false;
  line.argument("SANDBOX", sandbox, kSandboxHelp);
  line.optional_argument("NAME", name, "A name to call the snapshot by");
  line.flag("--json", as_json, "Print all about it, as JSON");
  line.parse();

  client::Client service = connect();
  print_created(client::RemoteSandbox(service, sandbox)
                    .request("POST", {{"snapshots"}}, Json::Object{{"name", name}}),
                as_json);
  return 0;
}

int list_snapshots(CommandLine& line) {
  bool as_json = false;
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  const Json snapshots = connect().request("GET", {{"v1", "snapshots"}})["snapshots"];
  if (as_json) {
    print_json(snapshots);
    return 0;
  }
  std::vector<Row> rows{{"ID", "NAME", "SANDBOX", "STORED", "CREATED"}};
  for (const Json& snapshot : snapshots.items()) {
    rows.push_back(
        {snapshot["id"].text(), text_or_dash(snapshot["name"]), text_or_dash(snapshot["sandboxId"]),
         format_size(snapshot["storedBytes"].integer()), local_time(snapshot["createdAt"])});
  }
  print_table(rows);
  return 0;
}

int delete_snapshots(CommandLine& line) {
  std::vector<std::string> names;
  line.arguments("NAME", names, kSnapshotHelp);
  line.parse();

  client::Client service = connect();
  return for_each_name(names, [&](const std::string& name) {
    service.request("DELETE", {{"v1", "snapshots", name}});
  });
}

// A snapshot and a sandbox may have the same name, and then both are checked.
void verify_named(client::Client& service, const std::string& name) {
  bool found = false;
  for (const char* const kind : {"snapshots", "sandboxes"}) {
    try {
      service.request("POST", {{"v1", kind, name, "verify"}});
      found = true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kSnapshotNotFound &&
          error.code() != ErrorCode::kSandboxNotFound) {
        throw;
      }
    }
  }
  if (!found) {
    throw Error(ErrorCode::kSnapshotNotFound, "there is no snapshot or sandbox " + printable(name));
  }
  print(printable(name) + ": intact\n");
}

int verify_snapshots(CommandLine& line) {
  std::vector<std::string> names;
  line.arguments("NAME", names, "The name or id of a snapshot, or of a sandbox");
  line.parse();

  client::Client service = connect();
  return for_each_name(names, [&](const std::string& name) { verify_named(service, name); });
}

int roll_back(CommandLine& line) {
  std::string sandbox;
  std::string snapshot;
  line.argument("SANDBOX", sandbox, kSandboxHelp);
  line.argument("NAME", snapshot, kSnapshotHelp);
  line.parse();

  client::Client service = connect();
  client::RemoteSandbox(service, sandbox)
      .request("POST", {{"rollback"}}, Json::Object{{"snapshot", snapshot}});
  return 0;
}

constexpr auto kSnapshotCommands = std::to_array<Subcommand>({
    {"create", "Save a sandbox's memory, processes and disk", create_snapshot},
    {"list", "List snapshots", list_snapshots},
    {"delete", "Delete snapshots", delete_snapshots},
    {"verify", "Hash all that is saved of snapshots or sandboxes", verify_snapshots},
    {"rollback", "Return a sandbox to a snapshot", roll_back},
});

}  // namespace

int snapshot(CommandLine& line) {
  return dispatch(line, kSnapshotCommands);
}

}  // namespace hutch::cli
