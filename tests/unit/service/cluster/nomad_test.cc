#include "service/cluster/nomad.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <cstdlib>
#include <future>

#include "base/temporary_folder.h"
#include "tests/unit/catch.h"
#include "tests/unit/service/cluster/fake_servers.h"

namespace hutch::cluster {
namespace {

// Sets a variable of the environment, or unsets it for null, while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* const before = std::getenv(name)) {
      before_ = before;
    }
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(before_ ? before_->c_str() : nullptr); }

 private:
  void set(const char* value) const {
    value != nullptr ? ::setenv(name_, value, 1) : ::unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> before_;
};

// Writes its self-signed certificate to `file`.
http::TlsContext tls_of_nomad_server(const Path& file) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> owned(X509_new(), X509_free);
  X509* const certificate = owned.get();
  X509_gmtime_adj(X509_getm_notBefore(certificate), -60);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_set_pubkey(certificate, key.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("nomad.localhost"), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
  X509_sign(certificate, key.get(), nullptr);
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new_file(file.c_str(), "w"), BIO_free);
  PEM_write_bio_X509(pem.get(), certificate);
  http::TlsContext tls = http::TlsContext::server();
  SSL_CTX_use_certificate(tls.native_handle(), certificate);
  SSL_CTX_use_PrivateKey(tls.native_handle(), key.get());
  return tls;
}

TEST_CASE("a job is run, found and stopped, whatever befalls the requests") {
  FakeNomad fake;
  NomadOptions options = fake.options();
  options.name_space = "hutch";
  const Nomad nomad(options);
  const Fault fault{.status = GENERATE(as<int>(), Fault::kCut, 404, 429, 500),
                    .reaches_server = GENERATE(false, true)};
  CAPTURE(fault.status, fault.reaches_server);
  fake.server.inject("POST /v1/jobs/parse", fault, 2);
  fake.server.inject("POST /v1/jobs?", fault, 2);
  nomad.run("job", "id", {});
  fake.server.inject("GET", fault, 2);
  CHECK(nomad.wants("job"));
  fake.server.inject("DELETE", fault, 2);
  nomad.stop("job");
  CHECK(fake.jobs().empty());
  CHECK_FALSE(nomad.wants("job"));
}

TEST_CASE("many threads share a few connections to Nomad") {
  constexpr int kThreads = 50;
  FakeNomad fake;
  const Nomad nomad(fake.options());
  fake.add("job");
  for (int count = 0; count < kThreads; ++count) {
    fake.server.before("GET", [] { std::this_thread::sleep_for(std::chrono::milliseconds(30)); });
  }
  std::vector<std::future<bool>> answers(kThreads);
  std::ranges::generate(
      answers, [&] { return std::async(std::launch::async, [&] { return nomad.wants("job"); }); });
  CHECK(std::ranges::all_of(answers, [](auto& answer) { return answer.get(); }));
  CHECK(fake.server.most_connections() <= 30);
}

TEST_CASE("Nomad's token goes to loopback through no proxy") {
  FakeNomad fake;
  FakeNomad proxy;
  const std::string url = "http://" + proxy.server.address();
  const ScopedVariable chosen(GENERATE("http_proxy", "ALL_PROXY"), url.c_str());
  const ScopedVariable exceptions("no_proxy", nullptr);
  const ScopedVariable more_exceptions("NO_PROXY", nullptr);
  NomadOptions options = fake.options();
  const std::string host = GENERATE("127.0.0.1", "127.1", "LocalHost");
  options.address = "http://" + host + options.address.substr(options.address.rfind(':'));
  CHECK_NOTHROW(Nomad(options));
  CHECK(proxy.server.count("") == 0);
  CHECK(fake.server.last_header("X-Nomad-Token") == "token");
}

TEST_CASE("Nomad's certificate is checked against NOMAD_TLS_SERVER_NAME") {
  const TemporaryFolder folder;
  const Path roots = folder.path() / "roots.pem";
  const FakeNomad fake(tls_of_nomad_server(roots));
  const auto connect_as = [&](const char* name) {
    const ScopedVariable variable("NOMAD_TLS_SERVER_NAME", name);
    const Nomad nomad({.address = "https://" + fake.server.address(),
                       .ca_file = roots,
                       .tls_server_name = NomadOptions::from_environment("").tls_server_name,
                       .backoff = {.attempts = 1}});
  };
  CHECK(mentions(error_of([&] { connect_as(nullptr); }), "certificate"));
  CHECK(mentions(error_of([&] { connect_as("other.localhost"); }), "certificate"));
  connect_as("nomad.localhost");
  CHECK(fake.server.last_header("Host") == fake.server.address());
}

TEST_CASE("a memory_max that Nomad would ignore is refused, and other warnings are logged once") {
  FakeNomad fake;
  NomadOptions options = fake.options();
  std::vector<std::string> lines;
  options.log = Log([&](std::string_view line) { lines.emplace_back(line); });
  const Nomad nomad(options);
  fake.warn("a field is deprecated");
  nomad.run("one", "id", {});
  nomad.run("two", "id", {});
  REQUIRE(lines.size() == 1);
  CHECK_THAT(lines.front(), Catch::Matchers::Matches(".*a field is deprecated.*\n?"));

  fake.warn(
      R"(Memory oversubscription is not enabled; Task "a.b" memory_max value will be ignored.)");
  CHECK(mentions(error_of([&] { const Nomad refused(options); }), "-memory-oversubscription"));
}

}  // namespace
}  // namespace hutch::cluster
