#include "service/oci/documents.h"

#include "base/format.h"
#include "sandbox/image_name.h"
#include "service/oci/registry.h"
#include "tests/unit/catch.h"

namespace hutch::oci {
namespace {

const std::string kDigest = digest_of("");

TEST_CASE("a reference has Docker's defaults, and one spelling") {
  const auto [text, registry, repository,
              name] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {" Python ", "docker.io", "library/python", "python"},
      {"index.docker.io/library/python:3.13-RC", "docker.io", "library/python", "python:3.13-RC"},
      {"docker.io/library/docker", "docker.io", "library/docker", "docker:latest"},
      {"team/app:latest", "docker.io", "team/app", "team/app"},
      {"localhost/app", "localhost", "app", "localhost/app"},
      {"[::1]:5000/a/b:1@" + kDigest, "[::1]:5000", "a/b", "[::1]:5000/a/b@" + kDigest},
  }));
  CHECK(parse_reference(text).registry == registry);
  CHECK(parse_reference(text).repository == repository);
  CHECK(normal_image_name(text) == name);
  CHECK(image_key("python") == image_key("docker.io/library/python:latest"));
  CHECK(image_key("docker") != image_key("docker:latest"));
}

TEST_CASE("nothing in a reference can change the URL that it goes into") {
  const std::string text =
      GENERATE("", "https://host/app", "host.test/../app", "host.test/a//b", "a?b", "a#b", "a:..",
               "a:b/c:d", "a@sha256:0", "user@host.test/a", "host.test:99999/a", "a b", "a%2fb");
  CHECK(error_of([&] { parse_reference(text); }).code() == ErrorCode::kInvalidArgument);
}

TEST_CASE("a challenge's values may be quoted, and may then hold commas") {
  CHECK(parse_challenge(R"(Bearer Realm="https://a/b?c=d", scope="x:pull,push",service=plain)") ==
        std::map<std::string, std::string>{{"", "bearer"},
                                           {"realm", "https://a/b?c=d"},
                                           {"scope", "x:pull,push"},
                                           {"service", "plain"}});
}

TEST_CASE("a configuration gives its command, and absolute folders") {
  const ImageConfig config = parse_config(R"({"config": {"Entrypoint": ["a"], "Cmd": ["b", "c"],
      "WorkingDir": "../app/", "Env": ["A=1\n2"], "Volumes": {"data": {}}, "User": null}})");
  CHECK(config.command == std::vector<std::string>{"a", "b", "c"});
  CHECK(config.working_folder == "/app");
  CHECK(config.environment == std::vector<std::string>{"A=1\n2"});
  CHECK(config.volumes == std::vector<std::string>{"/data"});
  CHECK(parse_config("{}").working_folder == "/");
}

TEST_CASE("a configuration that is wrong is refused by its cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {R"({"config": {"Env": ["A=1\u0000B=2"]}})", "has a NUL character"},
      {R"({"config": {"Cmd": "sh"}})", "cannot use the image's manifest"},
      {R"({"os": "a\u001b"})", R"(is for a\x1b/amd64)"},
  }));
  CHECK(mentions(error_of([&, &text = text] { parse_config(text); }), cause));
}

TEST_CASE("a document with another digest than its descriptor's is refused") {
  const std::string manifest =
      fmt::format(R"({{"config": {{"digest": "{}", "size": 2}}}})", digest_of("{}"));
  CHECK(plan_image(manifest, [](const Descriptor&, bool) { return "{}"; }).config == "{}");
  CHECK(mentions(
      error_of([&] { plan_image(manifest, [](const Descriptor&, bool) { return "[]"; }); }),
      "wrong digest"));
}

}  // namespace
}  // namespace hutch::oci
