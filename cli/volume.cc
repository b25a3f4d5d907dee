#include <array>

#include "base/format.h"
#include "base/size.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/each.h"

namespace hutch::cli {

namespace {

int create_volume(CommandLine& line) {
  Json options = Json::Object();
  std::string name;
  bool as_json = false;
  line.argument("NAME", name, "A name to call it by");
  line.option("--size", "SIZE", text_field(options, "size"), "128MiB to 1TiB (10GiB)");
  line.flag("--json", as_json, "Print all about it, as JSON");
  line.parse();
  options.set("name", name);

  print_created(connect().request("POST", {{"v1", "volumes"}}, options), as_json);
  return 0;
}

std::string describe_mounts(const Json::Array& mounts) {
  if (mounts.empty()) {
    return "-";
  }
  if (mounts.size() > 1) {
    return fmt::format("{} readers", mounts.size());
  }
  const Json& mount = mounts.front();
  return mount["sandboxId"].text() + (mount["readOnly"].flag() ? " (ro)" : " (rw)");
}

int list_volumes(CommandLine& line) {
  bool as_json = false;
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  const Json volumes = connect().request("GET", {{"v1", "volumes"}})["volumes"];
  if (as_json) {
    print_json(volumes);
    return 0;
  }
  std::vector<Row> rows{{"ID", "NAME", "SIZE", "STORED", "MOUNTED IN", "CREATED"}};
  for (const Json& volume : volumes.items()) {
    rows.push_back({volume["id"].text(), volume["name"].text(),
                    format_size(volume["size"].integer()),
                    format_size(volume["storedBytes"].integer()),
                    describe_mounts(volume["mounts"].items()), local_time(volume["createdAt"])});
  }
  print_table(rows);
  return 0;
}

int resize_volume(CommandLine& line) {
  Json options = Json::Object();
  std::string name;
  line.argument("NAME", name, "The volume's name or id");
  line.option("--size", "SIZE", text_field(options, "size"), "From its present size to 1TiB");
  line.parse();

  connect().request("PATCH", {{"v1", "volumes", name}}, options);
  return 0;
}

int delete_volumes(CommandLine& line) {
  std::vector<std::string> names;
  line.arguments("NAME", names, "The volume's name or id");
  line.parse();

  client::Client service = connect();
  return for_each_name(names, [&](const std::string& name) {
    service.request("DELETE", {{"v1", "volumes", name}});
  });
}

constexpr auto kVolumeCommands = std::to_array<Subcommand>({
    {"create", "Make an empty disk that outlives sandboxes", create_volume},
    {"list", "List volumes", list_volumes},
    {"resize", "Make a volume larger, while no running sandbox has it", resize_volume},
    {"delete", "Delete volumes and their contents", delete_volumes},
});

}  // namespace

int volume(CommandLine& line) {
  return dispatch(line, kVolumeCommands);
}

}  // namespace hutch::cli
