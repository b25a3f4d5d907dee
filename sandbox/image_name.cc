#include "sandbox/image_name.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

// The grammar is that of github.com/distribution/reference.
namespace hutch {
namespace {

constexpr size_t kMaxReferenceSize = 512;
constexpr size_t kMaxTagSize = 128;
constexpr std::string_view kOfficialImages = "library/";
constexpr std::string_view kDefaultTag = "latest";

bool has_only(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char each) {
    return (each < 0x80 && std::isalnum(each) != 0) ||
           marks.find(static_cast<char>(each)) != marks.npos;
  });
}

bool is_registry(std::string_view text) {
  const size_t colon = text.ends_with(']') ? text.npos : text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']');
  return (is_ipv6 ? has_only(host.substr(1, host.size() - 2), ":.")
                  : has_only(host, ".-") && !host.starts_with('.')) &&
         (colon == text.npos || parse_integer<uint16_t>(text.substr(colon + 1)));
}

// No part may be "." or "..", since it goes into a URL.
bool is_repository(const std::string& text) {
  return has_only(text, "._-/") && (" /" + text + "/").find("//") == text.npos &&
         ("/" + text).find("/.") == text.npos;
}

}  // namespace

bool is_digest(std::string_view text) {
  constexpr std::string_view kAlgorithm = "sha256:";
  return text.size() == kAlgorithm.size() + 64 && text.starts_with(kAlgorithm) &&
         text.find_first_not_of("0123456789abcdef", kAlgorithm.size()) == text.npos;
}

Reference parse_reference(std::string_view text) {
  const auto require = [&](bool is_right, std::string_view rule) {
    if (!is_right) {
      fail(ErrorCode::kInvalidArgument, "{} cannot be the name of an image: {}",
           quote(text.substr(0, kMaxReferenceSize)), rule);
    }
  };
  std::string_view rest = trim(text);
  require(rest.size() <= kMaxReferenceSize, "it is too long");
  require(rest.find("://") == rest.npos, "leave the scheme out");
  Reference reference{.registry = std::string(kDockerHub), .tag = std::string(kDefaultTag)};
  if (const size_t at = rest.find('@'); at != rest.npos) {
    reference.digest = to_lower(rest.substr(at + 1));
    require(is_digest(reference.digest), "a digest is sha256: and 64 hexadecimal digits");
    rest = rest.substr(0, at);
  }
  const std::string first = to_lower(rest.substr(0, rest.find('/')));
  if (first.size() < rest.size() &&
      (first.find_first_of(".:") != first.npos || first == "localhost")) {
    require(is_registry(first), "a registry is a host, perhaps with a port");
    reference.registry = first == "index.docker.io" ? kDockerHub : first;
    rest.remove_prefix(first.size() + 1);
  }
  if (const size_t colon = rest.find(':'); colon != rest.npos) {
    reference.tag = rest.substr(colon + 1);
    require(has_only(reference.tag, "._-") && reference.tag.size() <= kMaxTagSize &&
                !reference.tag.starts_with('.'),
            "a tag is 1 to 128 letters, digits, '_', '-' and inner '.'");
    rest = rest.substr(0, colon);
  }
  reference.repository = to_lower(rest);
  require(is_repository(reference.repository),
          "each part of its path is letters, digits, '_', '-' and inner '.'");
  if (reference.registry == kDockerHub && reference.repository.find('/') == std::string::npos) {
    reference.repository.insert(0, kOfficialImages);
  }
  if (!reference.digest.empty()) {
    reference.tag.clear();
  }
  return reference;
}

// A plain name may be that of a file in images/, so it is not checked. Nor does a reference become
// one, since a plain name may be that of one of Hutch's own images.
std::string normal_image_name(std::string_view text) {
  if (is_plain_image_name(text)) {
    return to_lower(trim(text));
  }
  const auto [registry, repository, tag, digest] = parse_reference(text);
  const std::string first = repository.substr(0, repository.find('/'));
  std::string name = repository;
  if (registry != kDockerHub || first.find('.') != first.npos || first == "localhost") {
    name = registry + "/" + repository;
  } else if (name.starts_with(kOfficialImages) && std::ranges::count(name, '/') == 1) {
    name.erase(0, kOfficialImages.size());
  }
  if (!digest.empty()) {
    return name + "@" + digest;
  }
  return tag != kDefaultTag || is_plain_image_name(name) ? name + ":" + tag : name;
}

std::string image_key(std::string_view text) {
  const std::string name = normal_image_name(text);
  return is_plain_image_name(name) && !has_recipe(name) ? name + ":latest" : name;
}

bool is_plain_image_name(std::string_view name) {
  return name.find_first_of("/:@") == name.npos;
}

}  // namespace hutch
