#include "tools/system/trace_files.hpp"

#include <algorithm>
#include <set>

#include "formats/write/trace_file.hpp"
#include "platform/file.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

// A wildcard for any text. No file's name can contain this character.
constexpr char kAnyText = '\0';

std::string with_wildcards(std::string_view pattern) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char next = pattern[at] == '%' && at + 1 < pattern.size() ? lower(pattern[at + 1]) : '\0';
    const bool placeholder = std::string_view("peht").find(next) != std::string_view::npos;
    if (placeholder || next == '%') ++at;
    text += placeholder ? kAnyText : pattern[at];
  }
  return text;
}

bool fits(std::string_view pattern, std::string_view name) {
  const std::size_t wild = pattern.find(kAnyText);
  if (wild == std::string_view::npos) return pattern == name;
  for (std::size_t rest = wild; name.starts_with(pattern.substr(0, wild)) && rest <= name.size(); ++rest) {
    if (fits(pattern.substr(wild + 1), name.substr(rest))) return true;
  }
  return false;
}

// Adds the matching files in the order of their names.
void add_files(const std::string& pattern, std::vector<TraceFile>& files) {
  const std::size_t wild = pattern.find(kAnyText);
  if (wild == std::string::npos) {
    const std::optional<FileStatus> status = file_status(pattern.c_str());
    if (status && status->kind == FileStatus::Kind::regular)
      files.push_back({pattern, {status->inode, status->modified}});
    return;
  }
  const std::size_t begin = pattern.find_last_of(kSeparators, wild) + 1;
  const std::size_t end = std::min(pattern.find_first_of(kSeparators, wild), pattern.size());
  std::set<std::string> names;
  Directory folder(pattern.substr(0, begin).c_str());
  while (const char* name = folder.next()) {
    if (fits(std::string_view(pattern).substr(begin, end - begin), name)) names.insert(name);
  }
  for (const std::string& name : names) add_files(std::string(pattern).replace(begin, end - begin, name), files);
}

}  // namespace

std::vector<TraceFile> trace_files(const std::string& pattern) {
  std::vector<TraceFile> files;
  add_files(with_wildcards(pattern), files);
  add_files(with_wildcards(stem_of(pattern)) + '.' + kAnyText + ".tacho", files);
  return files;
}

}  // namespace tacho
