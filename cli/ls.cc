#include "base/size.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

namespace {

Row row_of(const Json& file) {
  const std::string& type = file["type"].text();
  std::string name = printable(client::exact_name(file, "path"));
  if (type == "directory") {
    name += "/";
  } else if (type == "symlink") {
    name += " -> " + printable(client::exact_name(file, "linkTarget"));
  }
  return {file["mode"].text(), type == "file" ? format_size(file["size"].integer()) : "-",
          local_time(file["modifiedAt"]), name};
}

// As with ls(1), a file lists itself.
Json list(const client::RemoteSandbox& sandbox, http::Query query, const std::string& depth) {
  try {
    http::Query deep = query;
    deep.emplace_back("depth", depth);
    return sandbox.request("GET", {{"files", "list"}, deep})["entries"];
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotDirectory) {
      throw;
    }
    return Json::Array{sandbox.request("GET", {{"files", "stat"}, std::move(query)})};
  }
}

}  // namespace

int ls(CommandLine& line) {
  std::string name;
  std::optional<std::string> path;
  std::optional<std::string> depth;
  std::optional<std::string> user;
  bool as_json = false;
  line.argument("NAME", name, kSandboxHelp);
  line.optional_argument("PATH", path, "The folder (/workspace)");
  line.option("--depth", "N", depth, "How many levels to list (1)");
  line.option("-u,--user", "USER", user, "Whom to list it as (user)");
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  client::Client service = connect();
  const Json files =
      list({service, name}, {{"path", path.value_or(".")}, {"user", user.value_or("")}},
           depth.value_or("1"));
  if (as_json) {
    print_json(files);
    return 0;
  }
  std::vector<Row> rows;
  for (const Json& file : files.items()) {
    rows.push_back(row_of(file));
  }
  print_table(rows);
  return 0;
}

}  // namespace hutch::cli
