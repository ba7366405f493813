#include "tools/text/stalls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/wording/text.hpp"
#include "tools/output/values.hpp"

namespace tacho {
namespace {

// What follows the call. In `with_detail`, {} is the object's name or number.
struct Wording {
  std::string_view object;
  std::string_view plain;
  std::string_view with_detail = {};
};
constexpr std::array<Wording, 16> kWordings = {{
    {"file", " of a file", " of {}"},
    {"pipe", " on a pipe", " on the pipe {}"},
    {"socket", " on a socket", " on a {} socket"},
    {"device", " on a device", " on the device {}"},
    {"descriptor", " on a descriptor", " on its {} descriptor"},
    {"descriptors", " on several descriptors"},
    {"sleep", " to sleep"},
    {"signal", " for a signal"},
    {"child", " for a child process", " for the child process {}"},
    {"mutex", " for a mutex", " for the mutex {}"},
    {"join", " to join a thread", " to join thread {}"},
    {"condition", " on a condition variable"},
    {"semaphore", " on a semaphore"},
    {"rwlock", " for a read-write lock"},
    {"barrier", " at a barrier"},
    {"page", "a page fault, waiting for a page of a mapped file or of swap"},
}};

bool is_task(const Stall& stall) { return stall.object == "child" || stall.object == "join"; }

std::string detail_of(const Stall& stall) {
  if (stall.object_id == 0) return printable(stall.object_name);
  return is_task(stall) ? std::to_string(stall.object_id) : hex(stall.object_id);
}

}  // namespace

std::string show_wait(const Stall& stall) {
  std::string call = stall.call.empty() ? "" : label(stall.call) + "()";
  const auto wording = std::ranges::find(kWordings, stall.object, &Wording::object);
  if (wording == kWordings.end()) return call;
  const std::string detail = detail_of(stall);
  if (detail.empty() || wording->with_detail.empty()) return call + std::string(wording->plain);
  return call + fmt::format(fmt::runtime(wording->with_detail), detail);
}

std::string show_callers(const NamedStall& stall, std::size_t most) {
  std::string text;
  for (const std::string& function : std::span(stall.callers).first(std::min(most, stall.callers.size())))
    text += (text.empty() ? "" : " < ") + label(function);
  return text;
}

void write_wait(JsonWriter& json, const NamedStall& stall) {
  json.member("call", unless_empty(stall.call));
  json.member("object", unless_empty(stall.object));
  json.member("object_name", unless_empty(stall.object_name));
  if (stall.object_id != 0 && is_task(stall)) {
    json.member(stall.object == "child" ? "child_pid" : "joined_tid", stall.object_id);
  } else if (stall.object_id != 0) {
    json.member("address", hex(stall.object_id));
  }
  json.member("holder_tid", stall.holds.empty() ? std::nullopt : std::optional(stall.holds.back().tid));
  if (stall.waker) json.member("waker_tid", stall.waker->tid);
  if (stall.holder_is_gone) json.member("holder_gone", true);
  json.member("text", show_wait(stall));
  json.values("callers", stall.callers);
  json.values("stack", stall.stack);
}

void write_stall(JsonWriter& json, const NamedStall& stall) {
  json.member("pid", stall.pid);
  json.member("tid", stall.tid);
  json.member("thread_name", stall.thread_name);
  json.member("scope", stall.scope_label);
  json.member("ts", stall.from);
  json.member("duration_ns", stall.duration());
  json.member("estimated", !stall.exact);
  json.member("open", stall.ongoing);
  write_wait(json, stall);
}

}  // namespace tacho
