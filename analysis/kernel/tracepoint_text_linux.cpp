#include <re2/re2.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>
#include <map>
#include <system_error>
#include <vector>

#include "analysis/kernel/tracepoint_format.hpp"
#include "analysis/kernel/tracepoint_text.hpp"
#include "platform/file.hpp"

extern "C" {
#include <traceevent/event-parse.h>
}

namespace tacho {
namespace {

constexpr std::size_t kLargestRecord = TracepointFormat::kLargestRecord;
constexpr unsigned kTrialSeconds = 10;

// Rejects formats that could make libtraceevent divide by zero or pad to a huge width, neither of which it checks.
bool is_safe_to_print(std::string_view format) {
  static const RE2 kQuoted(R"re("(\\.|[^"\\])*")re", RE2::Latin1);
  static const RE2 kDoubtfulDivisor(R"([/%] *([^ 1-9]|$))", RE2::Latin1);
  static const RE2 kDoubtfulWidth(R"(%[-+# .\d]*(\d{4}|\*[^sp])|%[-+# \d]*\*s)", RE2::Latin1);
  std::string code(format);
  if (RE2::PartialMatch(code, kDoubtfulWidth)) return false;
  RE2::GlobalReplace(&code, kQuoted, "''");
  RE2::GlobalReplace(&code, "sizeof", "1");
  return !RE2::PartialMatch(code, kDoubtfulDivisor);
}

// Null if the format cannot be parsed.
std::shared_ptr<tep_handle> printer_for(std::string_view name, std::string_view format) {
  std::shared_ptr<tep_handle> printer(tep_alloc(), tep_free);
  if (!printer) throw std::bad_alloc();
  tep_set_loglevel(TEP_LOG_NONE);
  tep_set_long_size(printer.get(), sizeof(std::uint64_t));
  tep_event* event = nullptr;
  tep_parse_format(printer.get(), &event, format.data(), format.size(),
                   std::string(name.substr(0, name.find('/'))).c_str());
  if (event == nullptr) return nullptr;
  for (const tep_format_field* field : {event->format.common_fields, event->format.fields}) {
    for (; field != nullptr; field = field->next) {
      const auto reach = std::max(static_cast<std::size_t>(field->offset), static_cast<std::size_t>(field->size));
      if (field->name == nullptr || field->type == nullptr || reach > kLargestRecord) return nullptr;
    }
  }
  return printer;
}

// Tries the work in a child process, and returns whether that neither crashed nor hung.
bool survives(const std::function<void()>& trial) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  const File answer(ends[0]);
  File answering(ends[1]);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  char done = 0;
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGALRM}) std::signal(number, SIG_DFL);
    alarm(kTrialSeconds);
    trial();
    _exit(write(ends[1], &done, 1) == 1 ? 0 : 1);
  }
  answering = File();
  const bool survived = TEMP_FAILURE_RETRY(read(ends[0], &done, 1)) == 1;
  waitpid(child, nullptr, 0);
  return survived;
}

}  // namespace

TracepointText::TracepointText(std::string_view name, std::string_view format)
    : start_(std::string(name.substr(name.find('/') + 1)) + ": ") {
  // libtraceevent trusts a format to be the kernel's, and malformed ones can crash it.
  const auto trial = [&] {
    printer_ = printer_for(name, format);
    const tep_event* event = printer_ ? tep_get_first_event(printer_.get()) : nullptr;
    if (event != nullptr) static_cast<void>(of({reinterpret_cast<const char*>(&event->id), sizeof(std::uint16_t)}));
    printer_.reset();
  };
  static std::map<std::pair<std::string, std::string>, bool> verdicts;
  const auto [verdict, is_new] = verdicts.try_emplace({std::string(name), std::string(format)}, false);
  if (is_new) verdict->second = is_safe_to_print(format) && survives(trial);
  if (verdict->second) printer_ = printer_for(name, format);
}

std::string TracepointText::of(std::string_view record) const {
  if (!printer_ || record.size() < 2 || record.size() > kLargestRecord) return start_;
  // libtraceevent follows a record's offsets and sizes without a check.
  static std::vector<char> padded(4 * kLargestRecord);
  record.copy(padded.data(), record.size());
  tep_record raw{};
  raw.data = padded.data();
  raw.size = static_cast<int>(record.size());

  trace_seq out;
  trace_seq_init(&out);
  tep_print_event(printer_.get(), &out, &raw, "%s", TEP_PRINT_INFO);
  std::string text = start_ + std::string(out.buffer, out.len);
  trace_seq_destroy(&out);
  std::fill_n(padded.begin(), record.size(), 0);
  return text;
}

}  // namespace tacho
