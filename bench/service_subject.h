#pragma once

#include "bench/subject.h"
#include "client/client.h"

namespace hutch::bench {

// Hutch, as a client of its service sees it.
class ServiceSubject : public Subject {
 public:
  // `options` is the body of each create request.
  ServiceSubject(client::Client& service, http::Json options);

  std::unique_ptr<Guest> create() override;
  std::unique_ptr<Guest> boot() override;

  // The service's version and kind of host, and the image, shape and guest kernel that it gives.
  // The first sandbox of a shape makes its template, so this also keeps that out of the figures.
  http::Json describe();

 private:
  client::Client& service_;
  http::Json options_;
};

}  // namespace hutch::bench
