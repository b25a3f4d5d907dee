#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "service/oci/layer_file.h"

namespace hutch::oci {

// A file of any type. Hard links are several names for one Node.
struct Node {
  Entry entry;
  // The layer that has a regular file's contents.
  size_t layer = 0;
  // These three are a folder's.
  std::map<std::string, Node*, std::less<>> children;
  Node* parent = nullptr;
  size_t depth = 0;

  bool is_folder() const;
};

// The files of an image, in memory: its layers applied in turn, by the rules of "Applying
// Changesets" in the OCI image specification. A symbolic link on an entry's path is followed as the
// guest would follow it, so no path leads out of the image.
class Tree {
 public:
  Tree();

  // Throws kInvalidArgument, naming the entry.
  void apply(std::vector<Entry> entries, size_t layer);

  const Node& root() const { return nodes_.front(); }

 private:
  enum class Missing { kGiveUp, kMake };

  void hide(const Entry& whiteout);
  void add(Entry entry, size_t layer);
  Node* find_folder(std::string_view path, Missing missing, const Entry& entry);
  Node* find_shared_file(const Entry& link);
  Node& make_node(Node& folder, std::string_view name, Entry entry, const std::string& asker);

  std::deque<Node> nodes_;
};

}  // namespace hutch::oci
