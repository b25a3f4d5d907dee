#include "base/format.h"
#include "base/size.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"

namespace hutch::cli {

namespace {

// The columns have fixed widths, so that a line can be printed before the later ones are known.
std::string line_of(const Json& file) {
  const std::string& type = file["type"].text();
  std::string name = printable(client::exact_name(file, "path"));
  if (type == "directory") {
    name += "/";
  } else if (type == "symlink") {
    name += " -> " + printable(client::exact_name(file, "linkTarget"));
  }
  return fmt::format("{}  {:>10}  {}  {}\n", printable(file["mode"].text()),
                     type == "file" ? format_size(file["size"].integer()) : "-",
                     local_time(file["modifiedAt"]), name);
}

void print_lines(const Json::Array& files) {
  std::string text;
  for (const Json& file : files) {
    text += line_of(file);
  }
  print(text);
}

// As with ls(1), a file lists itself.
void list(const client::RemoteSandbox& sandbox, http::Query query, const std::string& depth,
          const client::OnEntries& show) {
  try {
    http::Query deep = query;
    deep.emplace_back("depth", depth);
    sandbox.list_files(deep, show);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotDirectory) {
      throw;
    }
    show(Json::Array{sandbox.request("GET", {{"files", "stat"}, std::move(query)})});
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
  line.optional_argument("PATH", path, "The folder (the working folder)");
  line.option("--depth", "N", depth, "How many levels to list (1)");
  line.option("-u,--user", "USER", user, "Whom to list it as (user)");
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  bool is_first = true;
  const auto print_items = [&](const Json::Array& files) {
    // Without its brackets, each part joins the one list.
    const std::string part = Json(files).dump(2);
    print((std::exchange(is_first, false) ? "[" : ",") + part.substr(1, part.size() - 3));
  };
  client::Client service = connect();
  list({service, name}, {{"path", path.value_or(".")}, {"user", user.value_or("")}},
       depth.value_or("1"), as_json ? client::OnEntries(print_items) : print_lines);
  if (as_json) {
    print(is_first ? "[]\n" : "\n]\n");
  }
  return 0;
}

}  // namespace hutch::cli
