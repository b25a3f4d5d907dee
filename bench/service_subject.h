#pragma once

#include <mutex>

#include "bench/subject.h"
#include "client/client.h"

namespace hutch::bench {

// Hutch, as a client of its service sees it.
class ServiceSubject : public Subject {
 public:
  struct Options {
    std::string name;
    client::ServiceAddress address;
    // The body of each create request.
    http::Json sandbox;
    // How many clients may want a spare at once.
    uint32_t clients = 1;
    // The service's HUTCH_HOME. Set only if the service is inspectable: see Traits.
    std::optional<Path> home;
    // A `hutch` or a bundle that can run batch jobs in that home. May be empty.
    Path job_program;
  };

  // Creates one sandbox, so that the template is made before anything is timed.
  explicit ServiceSubject(Options options);

  const Traits& traits() const override { return traits_; }
  Starter prepare(Start how) override;
  std::vector<std::string> job_command() const override;
  std::optional<ServiceRecipe> service_recipe() const override;

  // The service's version and kind of host, and the image, shape and guest kernel that it gives.
  const http::Json& setting() const { return setting_; }

 private:
  std::unique_ptr<Guest> start(const http::Json& body);
  void await_spares(const http::Json& body);

  Options options_;
  // The --config of a job, which has no policy.
  Fd job_config_;
  client::Client service_;
  http::Json setting_;
  Traits traits_;
  std::once_flag spares_asked_for_;
};

}  // namespace hutch::bench
