// pprof's profile.proto, with the stacks of the folded export.
#include <protozero/pbf_writer.hpp>

#include "analysis/summary/stack_profile.hpp"
#include "analysis/wording/text.hpp"
#include "formats/crc32.hpp"
#include "tools/export/exporters.hpp"

namespace tacho::pprof {
namespace {

using protozero::pbf_writer;

// The numbers of each message's fields.
enum ProfileField { kSampleType = 1, kSample, kLocation = 4, kFunction, kStrings, kTime = 9, kDuration };
enum ValueTypeField { kType = 1, kUnit };
enum SampleField { kLocationIds = 1, kValues, kLabel };
enum LabelField { kLabelKey = 1, kLabelText };
enum LocationField { kLocationId = 1, kLines = 4 };
enum LineField { kLineFunction = 1, kLineNumber };
enum FunctionField { kFunctionId = 1, kFunctionName, kFile = 4, kStartLine };

class ProfileWriter {
 public:
  ProfileWriter(const Trace& trace, const StackProfile& profile) : trace_(trace), profile_(profile) { number_of(""); }

  std::string write() {
    const bool is_sampled = !profile_.sampled.empty();
    add_sample_type(is_sampled ? "samples" : "calls", "count");
    add_sample_type(!is_sampled        ? "wall"
                    : profile_.is_time ? "cpu"
                                       : profile_.sampled,
                    profile_.is_time ? "nanoseconds" : "count");
    const auto& nodes = profile_.tree.nodes();
    for (std::uint32_t stack = 0; stack < nodes.size(); ++stack) {
      if (nodes[stack].value.count > 0) add_sample(stack);
    }
    Nanos duration = 0;
    for (const RecordingGroup& group : trace_.groups()) duration += group.span.to - group.span.from;
    message_.add_int64(kTime, trace_.recordings().front().start_wall);
    message_.add_int64(kDuration, duration);
    for (std::uint32_t number = 0; number < string_count_; ++number) {
      const std::string_view text = strings_.text(number);
      message_.add_string(kStrings, text.data(), text.size());
    }
    return std::move(bytes_);
  }

 private:
  std::int64_t number_of(std::string_view text) {
    const std::uint32_t number = strings_.id_of(valid_utf8(text));
    string_count_ = std::max(string_count_, number + 1);
    return number;
  }

  void add_sample_type(std::string_view type, std::string_view unit) {
    pbf_writer value_type(message_, kSampleType);
    value_type.add_int64(kType, number_of(type));
    value_type.add_int64(kUnit, number_of(unit));
  }

  // A name has one location and one function, whose ids are the same.
  std::uint64_t location_of(NameId name, const Site* site) {
    const std::uint64_t id = name + std::uint64_t{1};
    if (name >= is_written_.size()) is_written_.resize(id);
    if (is_written_[name]) return id;
    is_written_[name] = true;
    {
      pbf_writer function(message_, kFunction);
      function.add_uint64(kFunctionId, id);
      function.add_int64(kFunctionName, number_of(trace_.label(name)));
      function.add_int64(kFile, number_of(site != nullptr ? site->file : ""));
      function.add_int64(kStartLine, site != nullptr ? site->line : 0);
    }
    pbf_writer location(message_, kLocation);
    location.add_uint64(kLocationId, id);
    pbf_writer line(location, kLines);
    line.add_uint64(kLineFunction, id);
    line.add_int64(kLineNumber, site != nullptr ? site->line : 0);
    return id;
  }

  void add_sample(std::uint32_t leaf) {
    const auto& nodes = profile_.tree.nodes();
    std::vector<std::uint64_t> locations;
    std::uint32_t stack = leaf;
    for (; nodes[stack].value.depth > 0; stack = nodes[stack].parent)
      locations.push_back(location_of(nodes[stack].name, nodes[stack].value.site));
    const std::array values = {static_cast<std::int64_t>(nodes[leaf].value.count), nodes[leaf].value.weight};
    pbf_writer sample(message_, kSample);
    sample.add_packed_uint64(kLocationIds, locations.begin(), locations.end());
    sample.add_packed_int64(kValues, values.begin(), values.end());
    pbf_writer label(sample, kLabel);
    label.add_int64(kLabelKey, number_of("program"));
    label.add_int64(kLabelText, number_of(trace_.recordings()[nodes[stack].name].program));
  }

  const Trace& trace_;
  const StackProfile& profile_;
  std::string bytes_;
  pbf_writer message_{bytes_};
  Interner strings_;
  std::uint32_t string_count_ = 0;
  std::vector<bool> is_written_;  // by name
};

// A profile on disk must be a gzip file. It is small, so its blocks are stored as they are.
void write_gzip(Output& out, std::string_view bytes) {
  constexpr std::size_t kBlockBytes = 0xffff;
  const auto write_number = [&](std::size_t number, int size) {
    for (int byte = 0; byte < size; ++byte) out.write(static_cast<char>(number >> 8 * byte));
  };
  out.write(std::string_view("\x1f\x8b\x08\0\0\0\0\0\0\xff", 10));
  for (std::size_t at = 0; at < bytes.size(); at += kBlockBytes) {
    const std::string_view block = bytes.substr(at, kBlockBytes);
    write_number(at + block.size() == bytes.size() ? 1 : 0, 1);
    write_number(block.size() | ~block.size() << 16, 4);
    out.write(block);
    out.drain();
  }
  write_number(crc32(as_bytes(bytes)), 4);
  write_number(bytes.size(), 4);
}

}  // namespace
}  // namespace tacho::pprof

void tacho::export_pprof(Trace& trace, Output& out) {
  const StackProfile profile = best_profile_of(trace);
  pprof::write_gzip(out, pprof::ProfileWriter(trace, profile).write());
  for (const std::string& problem : profile.problems) tell(problem);
}
