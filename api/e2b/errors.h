#pragma once

#include "http/exchange.h"
#include "http/json.h"
#include "hutch/error.h"

// Hutch's errors, in the forms that E2B's SDKs read.

namespace hutch::api::e2b {

// {"code": STATUS, "message": TEXT}, for the control plane and for plain HTTP inside a sandbox.
http::Reply plain_error(int status, std::string_view message);
http::Reply plain_error(const Error& error);

// The SDKs tell by this reply's words that a sandbox has ended or is paused.
http::Reply sandbox_is_gone();

// For the end of a Connect stream, and the reply to a unary call.
http::Json connect_error_json(const Error& error);
http::Reply connect_error(const Error& error);

}  // namespace hutch::api::e2b
