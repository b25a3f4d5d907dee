#include "service/fleet/revocations.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "service/fleet/database.h"

// A key's file is named ID, and a preview's LABEL.SANDBOX.

namespace hutch {

void Revocations::add_key(std::string_view id) const {
  add(std::string(id));
}

void Revocations::add_preview(std::string_view label, std::string_view sandbox_id) const {
  add(fmt::format("{}.{}", label, sandbox_id));
}

void Revocations::add(const std::string& name) const {
  if (folder_.empty()) {
    return;
  }
  make_private_directories(folder_);
  sync_file(open_file(folder_ / name, O_WRONLY | O_CREAT).get());
  sync_directory(folder_);
  sync_directory(folder_.parent_path());
}

void Revocations::remove_preview(std::string_view label, std::string_view sandbox_id) const {
  if (!folder_.empty() &&
      std::filesystem::remove(folder_ / fmt::format("{}.{}", label, sandbox_id))) {
    sync_directory(folder_);
  }
}

void Revocations::enforce(Database& database, const std::vector<std::string>& sandbox_ids) const {
  if (!std::filesystem::exists(folder_)) {
    return;
  }
  const std::set<std::string> sandboxes(sandbox_ids.begin(), sandbox_ids.end());
  // Most revoked keys are long gone, and each deletion reads the whole table.
  std::set<std::string> keys;
  database.query("SELECT id FROM keys UNION SELECT made_by FROM keys WHERE made_by NOTNULL", {},
                 [&](Row& row) { keys.insert(row.text()); });
  for (const Path& file : std::filesystem::directory_iterator(folder_)) {
    const std::string name = file.stem();
    if (!file.has_extension()) {
      if (keys.contains(name)) {
        database.execute("DELETE FROM keys WHERE ? IN (id, made_by)", {name});
      }
    } else if (sandboxes.contains(file.extension().string().substr(1))) {
      database.execute("DELETE FROM previews WHERE label = ?", {name});
    } else {
      std::filesystem::remove(file);
    }
  }
}

}  // namespace hutch
