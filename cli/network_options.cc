#include "cli/network_options.h"

#include "base/file.h"
#include "base/text.h"
#include "hutch/error.h"

namespace hutch::cli {

namespace {

// Makes a field's new value from the option's text and the field's old value.
using Reader = Json (*)(const std::string& text, const Json& old);

Json as_text(const std::string& text, const Json& /*old*/) {
  return text;
}

Json as_number(const std::string& text, const Json& /*old*/) {
  return parse_number(text);
}

Json as_list(const std::string& text, const Json& old) {
  Json::Array items = old.is_null() ? Json::Array() : old.items();
  for (const std::string_view item : split(text, ',')) {
    items.emplace_back(item);
  }
  return items;
}

Json as_file(const std::string& path, const Json& /*old*/) try {
  const std::string text = path.empty() ? "" : read_file(path);
  // Checked here, because Client's error message would quote the file, with any private key in it.
  if (!http::is_utf8(text)) {
    throw UsageError(quote(path) + " is not a text file in UTF-8");
  }
  return text;
} catch (const Error& error) {
  throw UsageError(error.what());
}

}  // namespace

void add_network_options(CommandLine& line, Json& body) {
  const auto field = [&body](std::string name, Reader read) -> CommandLine::Setter {
    return [&body, name = std::move(name), read](const std::string& text) {
      Json network = body["network"].is_null() ? Json(Json::Object()) : body["network"];
      network.set(name, read(text, network[name]));
      body.set("network", std::move(network));
    };
  };
  line.option("--network", "MODE", field("mode", as_text),
              "public, allow-list or none (allow-list if --allow is given)");
  line.option("--allow", "RULE", field("allow", as_list),
              "Such as *.example.com:443 or 10.0.0.0/8; may be repeated");
  line.option("--deny", "RULE", field("deny", as_list), "Likewise; these win over --allow");
  line.option("--secret", "KEY", field("secrets", as_list),
              "Let it use a stored secret; may be repeated");
  line.option("--max-connections", "N", field("maxConnections", as_number),
              "Open at once, 1 to 16384 (1024)");
  line.option("--bandwidth", "SIZE", field("bytesPerSecond", as_text),
              "Bytes a second each way, or no limit if 0 (0)");
  line.option("--ca-roots", "FILE", field("caRoots", as_file), "More PEM certificates to trust");
  line.option("--wireguard", "FILE", field("wireguard", as_file), "A wg-quick file to tunnel by");
}

}  // namespace hutch::cli
