#include "service/oci/helper/erofs_image.h"

#include <sys/stat.h>

#include <bit>
#include <unordered_map>

#include "base/erofs.h"
#include "base/fail.h"
#include "base/image_config.h"
#include "service/oci/helper/erofs_inode.h"
#include "service/oci/helper/tree.h"

// The image has, in this order: the superblock; the inodes, with their attributes and short
// contents; the longer contents of folders and links; the configuration; and the copied files.
namespace hutch::oci {
namespace {

// A node as the image has it.
struct Placed {
  const Node* node = nullptr;
  uint32_t links = 0;
  uint64_t offset = 0;
  // Of the contents that are not inline.
  uint64_t contents_offset = 0;
  // How much of a folder's or a link's contents is inline.
  size_t tail_size = 0;
};

class ImageWriter {
 public:
  ImageWriter(const Tree& tree, std::span<const LayerInput> layers) : layers_(layers) {
    list_nodes(tree.root());
  }

  void write(std::string_view config, Output& image) {
    std::string head(place_inodes(), '\0');
    head.resize(place_long_contents(head.size()));
    const std::string header =
        config.empty() ? "" : image_config_header(head.size(), config.size());
    head.replace(0, header.size(), header);
    head += config;
    const uint64_t size = place_files(round_up(head.size(), kImageBlockSize));
    put(head, ErofsSuperblock::kOffset, to_string_view(bytes_of(superblock(size))));
    for (const Placed& placed : all_) {
      write_inode(placed, head);
    }
    image.write(head);
    image.pad_to_block();
    for (const Placed& placed : all_) {
      if (const Node& node = *placed.node; is_copied(node)) {
        image.copy(layers_[node.layer].file, node.entry.offset, node.entry.size);
        image.pad_to_block();
      }
    }
  }

 private:
  static void put(std::string& head, uint64_t offset, std::string_view bytes) {
    head.replace(offset, bytes.size(), bytes);
  }

  // Breadth first, so that the inodes of one folder share blocks.
  void list_nodes(const Node& root) {
    all_.push_back({&root});
    index_[&root] = 0;
    for (size_t next = 0; next < all_.size(); ++next) {
      all_[next].links += all_[next].node->is_folder() ? (next == 0 ? 2 : 1) : 0;
      for (const auto& [name, child] : all_[next].node->children) {
        const auto [known, is_new] = index_.emplace(child, all_.size());
        if (is_new) {
          all_.push_back({child});
        }
        ++all_[known->second].links;
        all_[next].links += child->is_folder() ? 1 : 0;
      }
    }
  }

  uint64_t nid_of(const Node* node) const { return all_[index_.at(node)].offset / kInodeSlotSize; }

  // Those of a folder or a symbolic link.
  std::string contents_of(const Node& node) const {
    if (!node.is_folder()) {
      return node.entry.target;
    }
    std::vector<FolderItem> items{{".", S_IFDIR, nid_of(&node)},
                                  {"..", S_IFDIR, nid_of(node.parent)}};
    for (const auto& [name, child] : node.children) {
      items.push_back({name, child->entry.mode, nid_of(child)});
    }
    std::ranges::sort(items, {}, &FolderItem::name);
    return encode_folder(items);
  }

  // Linux reads an inline tail only from the block that its inode starts in.
  uint64_t place_inodes() {
    uint64_t end = ErofsSuperblock::kOffset + sizeof(ErofsSuperblock);
    for (Placed& placed : all_) {
      const size_t size = sizeof(ErofsInode) + encode_xattrs(placed.node->entry).size();
      const size_t tail = contents_of(*placed.node).size() % kImageBlockSize;
      placed.tail_size = size + tail <= kImageBlockSize ? tail : 0;
      if (end % kImageBlockSize + size + placed.tail_size > kImageBlockSize) {
        end = round_up(end, kImageBlockSize);
      }
      placed.offset = end;
      end = round_up(end + size + placed.tail_size, kInodeSlotSize);
    }
    return round_up(end, kImageBlockSize);
  }

  uint64_t place_long_contents(uint64_t end) {
    for (Placed& placed : all_) {
      if (const size_t size = contents_of(*placed.node).size() - placed.tail_size; size > 0) {
        placed.contents_offset = std::exchange(end, round_up(end + size, kImageBlockSize));
      }
    }
    return end;
  }

  bool is_copied(const Node& node) const {
    return node.entry.size > 0 && !layers_[node.layer].is_shared;
  }

  // Returns the size of the device, with the shared layers.
  uint64_t place_files(uint64_t end) {
    for (Placed& placed : all_) {
      if (is_copied(*placed.node)) {
        placed.contents_offset =
            std::exchange(end, round_up(end + placed.node->entry.size, kImageBlockSize));
      }
    }
    std::vector<uint64_t> starts;
    for (const LayerInput& layer : layers_) {
      starts.push_back(std::exchange(end, end + (layer.is_shared ? size_of_layer(layer.file) : 0)));
    }
    for (Placed& placed : all_) {
      if (const Node& node = *placed.node; node.entry.size > 0 && !is_copied(node)) {
        placed.contents_offset = starts[node.layer] + node.entry.offset;
      }
    }
    return end;
  }

  ErofsSuperblock superblock(uint64_t size) const {
    return {.magic = ErofsSuperblock::kMagic,
            .block_size_bits = std::countr_zero(kImageBlockSize),
            .root_nid = static_cast<uint16_t>(nid_of(all_.front().node)),
            .inodes = all_.size(),
            .blocks = static_cast<uint32_t>(size / kImageBlockSize),
            .uuid = kMappableImageUuid};
  }

  void write_inode(const Placed& placed, std::string& head) const {
    const std::string xattrs = encode_xattrs(placed.node->entry);
    const std::string contents = contents_of(*placed.node);
    ErofsInode inode = inode_of(placed.node->entry, xattrs);
    inode.format = placed.tail_size > 0 ? ErofsInode::kWithInlineTail : ErofsInode::kPlain;
    inode.size += contents.size();
    inode.first_block_or_device += placed.contents_offset / kImageBlockSize;
    inode.serial_number = index_.at(placed.node) + 1;
    inode.links = placed.links;
    const size_t long_size = contents.size() - placed.tail_size;
    put(head, placed.offset,
        std::string(to_string_view(bytes_of(inode))) + xattrs + contents.substr(long_size));
    if (long_size > 0) {
      put(head, placed.contents_offset, contents.substr(0, long_size));
    }
  }

  std::span<const LayerInput> layers_;
  std::vector<Placed> all_;
  std::unordered_map<const Node*, size_t> index_;
};

}  // namespace

void write_image(std::span<const LayerInput> layers, std::string_view config, Output& image) {
  Tree tree;
  for (size_t index = 0; index < layers.size(); ++index) {
    tree.apply(read_index(layers[index].file), index);
  }
  if (tree.root().children.empty()) {
    fail(ErrorCode::kInvalidArgument, "the image is empty");
  }
  ImageWriter(tree, layers).write(config, image);
}

}  // namespace hutch::oci
