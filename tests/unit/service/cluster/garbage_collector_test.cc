#include "service/cluster/garbage_collector.h"

#include "tests/unit/service/cluster/fake_cluster.h"

namespace hutch::cluster {
namespace {

using Names = std::vector<std::string>;

struct Collected : FakeCluster {
  Collected() : FakeCluster(/*template_budget=*/250) {}

  Manifest upload(const std::string& image, const std::string& layer) const {
    Manifest manifest{.image = {.name = image, .size = 1000},
                      .disk = {{.name = "b1", .size = 1000}, {.name = layer, .size = 100}}};
    for (const StoredFile* file : manifest.files()) {
      s3.objects.put("layers/" + file->name + "/0", "piece");
    }
    return manifest;
  }
  void add_template(const std::string& name, const std::string& image,
                    std::optional<int> last_used) const {
    s3.objects.put("templates/" + name, format_manifest(upload(image, name)));
    if (last_used) {
      s3.objects.put("template-uses/" + name, std::to_string(*last_used));
    }
  }
  std::shared_ptr<Sandbox> create_with_layer(const std::string& layer) const {
    std::shared_ptr<Sandbox> sandbox = create_paused();
    records.change(sandbox->id(), [&](Record& record) { record.manifest = upload("a1", layer); });
    return sandbox;
  }
  bool has_layer(const std::string& name) const {
    return !s3.objects.list("layers/" + name).empty();
  }
};

TEST_CASE_METHOD(Collected, "the least used templates go first, and their layers a pass later") {
  add_template("c1", "a1", 30);
  add_template("c2", "a1", 20);
  add_template("c3", "a1", 40);
  add_template("c4", "a1", std::nullopt);
  add_template("c5", "a2", 10);
  home->collect_garbage();
  // The last of an image stays.
  CHECK(s3.objects.list("templates") == Names{"c1", "c3", "c5"});
  CHECK(s3.objects.list("template-uses") == Names{"c1", "c3", "c5"});
  CHECK(has_layer("c2"));

  const std::shared_ptr<Sandbox> sandbox = create_with_layer("c4");
  home->collect_garbage();
  CHECK(s3.objects.list("layers") == Names{"a1/0", "a2/0", "b1/0", "c1/0", "c3/0", "c4/0", "c5/0"});
}

TEST_CASE_METHOD(Collected, "calls go on during a pass, which keeps a layer that they move") {
  upload("a1", "dead");
  std::shared_ptr<Sandbox> sandbox = create_with_layer("d1");
  for (int pass = 0; pass < 3; ++pass) {
    // The pass has listed the parent, and not the copy.
    s3.server.before("GET /first/second/sandboxes/" + sandbox->id(), [&] {
      const std::shared_ptr<Sandbox> copy = sandbox->fork(1).front();
      copy->pause();
      std::exchange(sandbox, copy)->stop();
    });
    const std::string parent = sandbox->id();
    home->collect_garbage();
    REQUIRE(sandbox->id() != parent);
  }
  CHECK(has_layer("d1"));
  CHECK_FALSE(has_layer("dead"));
}

TEST_CASE_METHOD(Collected, "a pass that cannot read a record deletes nothing") {
  const std::shared_ptr<Sandbox> sandbox = create_with_layer("d1");
  s3.server.inject("GET /first/second/sandboxes/", {404}, 100);
  for (int pass = 0; pass < 2; ++pass) {
    CHECK_THROWS_AS(home->collect_garbage(), Error);
  }
  CHECK(has_layer("d1"));
}

}  // namespace
}  // namespace hutch::cluster
