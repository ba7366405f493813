#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "collectors/ftrace/tracefs.hpp"
#include "formats/time.hpp"

namespace tacho {
namespace {

constexpr std::string_view kInstancePrefix = "tacho-";

std::uint16_t number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) return 0;
  text.remove_prefix(at + label.size());
  std::uint16_t number = 0;
  parse_number(take_until(text, ";\n"), number);
  return number;
}

bool is_our_name(std::string_view name) {
  if (!name.starts_with(kInstancePrefix)) return false;
  name.remove_prefix(kInstancePrefix.size());
  std::uint64_t recording = 0;
  return parse_number(take_until(name, "-"), recording, 16) && (name == "tasks" || name == "machine");
}

}  // namespace

Tracefs::Tracefs() {
  refusal_.assign("tracefs is not mounted; as root, run mount -t tracefs tracefs /sys/kernel/tracing");
  for (const std::string_view root : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
    root_ = root;
    if (faccessat(AT_FDCWD, path("instances").c_str(), W_OK | X_OK, AT_EACCESS) == 0) {
      refusal_.assign();
      return;
    }
    if (errno == ENOENT) continue;
    refusal_.assign("tracepoints need root, or write access to tracefs: ", root, ": ", Errno{errno});
    return;
  }
}

Message Tracefs::instance(std::uint64_t recording, Side side) const {
  return path("instances/").append(kInstancePrefix, Hex{recording}, side == kTasks ? "-tasks" : "-machine");
}

void Tracefs::remove_dead_instances() const {
  if (!refusal_.empty()) return;
  Directory instances(path("instances").c_str());
  if (!instances.exclude_others(kSecond)) return;
  while (const char* name = instances.next()) {
    if (is_our_name(name)) remove_instance(path("instances/").append(name));
  }
}

bool make_instance(const Message& instance) { return mkdir(instance.c_str(), 0700) == 0; }

bool remove_instance(const Message& instance) { return rmdir(instance.c_str()) == 0; }

bool write_setting(const File& file, std::string_view value) {
  return file && syscall(SYS_write, file.descriptor(), value.data(), value.size()) > 0;
}

bool write_setting(const Message& instance, std::string_view name, std::string_view value) {
  return write_setting(File::open(Message::of(instance, '/', name).c_str(), File::Access::write), value);
}

// A field's line is "field:pid_t pid;  offset:24; ..." or "field:char comm[16];  offset:8; ...".
std::uint16_t offset_in_format(std::string_view format, std::string_view field) {
  while (!format.empty()) {
    std::string_view line = take_until(format, "\n");
    const std::string_view declaration = take_until(line, ";[");
    if (declaration.substr(declaration.rfind(' ') + 1) == field) return number_after(line, "offset:");
  }
  return 0;
}

std::uint16_t id_in_format(std::string_view format) { return number_after(format, "\nID: "); }

}  // namespace tacho
