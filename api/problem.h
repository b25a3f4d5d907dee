#pragma once

#include <exception>

#include "http/exchange.h"
#include "http/json.h"
#include "hutch/error.h"

namespace hutch::api {

// Any exception as an Error. One that is not Hutch's own becomes kInternal.
Error to_error(const std::exception& exception);

int status_of(ErrorCode code);

// An RFC 9457 problem, with the error's stable name as `code`.
http::Json problem_json(const Error& error, int status);
http::Reply problem_reply(const Error& error, int status);

}  // namespace hutch::api
