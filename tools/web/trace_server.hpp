// Hands one trace to the Perfetto UI, from 127.0.0.1.
//
// The browser is given a page that shows the UI in a frame, fetches the trace and posts it to that frame. The UI is not
// asked to fetch the trace itself: browsers let a public site reach 127.0.0.1 only with the user's permission, and a
// server cannot tell that this was refused.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "tools/web/ui_address.hpp"

namespace tacho {

struct Offer {
  std::string_view trace;  // in Perfetto's format
  std::string title;
  UiAddress ui;
  std::string ui_arguments;            // such as "&visStart=1&visEnd=2"
  std::optional<int> port;             // 0 is any; by default 9001, or any if that is taken
  std::chrono::nanoseconds timeout{};  // for the browser to ask for the trace; 0 is none
};

// Calls `announce` with the address for a browser, and returns when the whole trace has been sent. Meanwhile it tells
// the user what it is waiting for. Throws if the port is taken or the time runs out.
void serve_once(const Offer& offer, const std::function<void(const std::string&)>& announce);

}  // namespace tacho
