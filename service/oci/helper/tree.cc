#include "service/oci/helper/tree.h"

#include <sys/stat.h>

#include <climits>

#include "service/oci/helper/paths.h"

namespace hutch::oci {
namespace {

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";
constexpr size_t kMaxDepth = 1000;
// MAXSYMLINKS in Linux.
constexpr int kMaxLinks = 40;

Entry implied_folder() {
  return {.mode = S_IFDIR | 0755};
}

std::string_view name_in(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view folder_in(std::string_view path) {
  return path.substr(0, path.size() - name_in(path).size());
}

}  // namespace

bool Node::is_folder() const {
  return S_ISDIR(entry.mode);
}

Tree::Tree() {
  Node& root = nodes_.emplace_back(Node{.entry = implied_folder()});
  root.parent = &root;
}

// Whiteouts hide only what lower layers made, wherever they stand in their own.
void Tree::apply(std::vector<Entry> entries, size_t layer) {
  std::erase_if(entries, [&](const Entry& entry) {
    const bool is_whiteout = name_in(entry.path).starts_with(kWhiteout);
    if (is_whiteout) {
      hide(entry);
    }
    return is_whiteout;
  });
  for (Entry& entry : entries) {
    add(std::move(entry), layer);
  }
}

// A whiteout is not followed through a link. A layer that replaces the link by a folder marks that
// folder as opaque, and the link's target must keep its files.
void Tree::hide(const Entry& whiteout) {
  Node* folder = &nodes_.front();
  for (const std::string_view part : parts_of(folder_in(whiteout.path))) {
    const auto found = folder->children.find(part);
    if (found == folder->children.end()) {
      return;
    }
    folder = found->second;
  }
  const std::string_view name = name_in(whiteout.path);
  if (name == kOpaque) {
    folder->children.clear();
  } else {
    folder->children.erase(std::string(name.substr(kWhiteout.size())));
  }
}

void Tree::add(Entry entry, size_t layer) {
  const std::string path = entry.path;
  if (path.empty()) {
    return;  // The root is the same in every image, as under Docker.
  }
  if (S_ISLNK(entry.mode) && (entry.target.empty() || entry.target.size() >= PATH_MAX)) {
    refuse_path(path, "is a link whose target is empty or too long");
  }
  Node* const shared = entry.is_hard_link() ? find_shared_file(entry) : nullptr;
  Node& folder = *find_folder(folder_in(path), Missing::kMake, entry);
  const std::string_view name = name_in(path);
  const auto old = folder.children.find(name);
  if (old != folder.children.end() && old->second->is_folder() && S_ISDIR(entry.mode)) {
    old->second->entry = std::move(entry);
    return;
  }
  Node& node = make_node(folder, name, std::move(entry), path);
  node.layer = layer;
  if (shared != nullptr) {
    folder.children[std::string(name)] = shared;
  }
}

Node* Tree::find_shared_file(const Entry& link) {
  if (const Node* folder = find_folder(folder_in(link.target), Missing::kGiveUp, link)) {
    const auto found = folder->children.find(name_in(link.target));
    if (found != folder->children.end() && !found->second->is_folder()) {
      return found->second;
    }
  }
  refuse_path(link.path, fmt::format("is a hard link to {}, which is no file of the image",
                                     quote(link.target)));
}

Node* Tree::find_folder(std::string_view path, Missing missing, const Entry& entry) {
  // The next part is the last. They point into `path`, and into nodes, which are never destroyed.
  std::vector<std::string_view> rest;
  const auto push = [&](std::string_view more) {
    const std::vector<std::string_view> parts = parts_of(more);
    rest.insert(rest.end(), parts.rbegin(), parts.rend());
  };
  push(path);
  Node* folder = &nodes_.front();
  for (int links = 0; !rest.empty();) {
    const std::string_view part = rest.back();
    rest.pop_back();
    const auto found = folder->children.find(part);
    Node* const next = found == folder->children.end() ? nullptr : found->second;
    if (part == "..") {
      folder = folder->parent;
    } else if (next != nullptr && next->is_folder()) {
      folder = next;
    } else if (next != nullptr && S_ISLNK(next->entry.mode)) {
      if (++links > kMaxLinks) {
        refuse_path(entry.path, "is below a loop of symbolic links");
      }
      folder = next->entry.target.starts_with('/') ? &nodes_.front() : folder;
      push(next->entry.target);
    } else if (missing == Missing::kMake) {
      folder = &make_node(*folder, part, implied_folder(), entry.path);
    } else {
      return nullptr;
    }
  }
  return folder;
}

// Replaces whatever had the name.
Node& Tree::make_node(Node& folder, std::string_view name, Entry entry, const std::string& asker) {
  if (name.size() > NAME_MAX) {
    refuse_path(asker, fmt::format("has a name of more than {} bytes", NAME_MAX));
  }
  if (folder.depth >= kMaxDepth) {
    refuse_path(asker, fmt::format("is more than {} folders deep", kMaxDepth));
  }
  Node& node = nodes_.emplace_back(
      Node{.entry = std::move(entry), .parent = &folder, .depth = folder.depth + 1});
  folder.children[std::string(name)] = &node;
  return node;
}

}  // namespace hutch::oci
