#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>
#include <vector>

// libcurl's lists and strings as C++ objects. Whoever includes this links libcurl.
namespace hutch::http {

using CurlList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;
using CurlText = std::unique_ptr<char, decltype(&curl_free)>;
using CurlUrl = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

inline CurlList make_curl_list(const std::vector<std::string>& lines) {
  CurlList list(nullptr, curl_slist_free_all);
  for (const std::string& line : lines) {
    list.reset(curl_slist_append(list.release(), line.c_str()));
  }
  return list;
}

inline std::string url_part(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(url, part, &text, flags);
  const CurlText owned(text, curl_free);
  return text != nullptr ? text : "";
}

}  // namespace hutch::http
