#include "tests/collectors/etw/bed.hpp"

#include <fstream>

namespace tacho::test {

Bed::Bed() = default;
Bed::~Bed() { collector = {}; }

void Bed::start(const std::string& list, std::uint64_t recording) {
  collector = {};
  findings_ = Mapped<Findings>::make();
  selection_ = std::make_unique<Selection>(Selection::parse(list).value());
  collector = Mapped<etw::EtwCollector>::make(static_cast<EventSink&>(*this), *findings_, etw, *selection_, recording);
}

void Bed::run_until(Nanos time) {
  while (next_ < time) {
    etw.advance_to(next_);
    next_ = collector->collect(false);
  }
  etw.advance_to(time);
}

void Bed::log(std::initializer_list<Logged> events) {
  for (const Logged& event : events) {
    run_until(event.header.ticks * 100);
    etw.log(event);
  }
}

void Bed::scope(std::uint32_t tid, Nanos begin, Nanos end, const std::string& name) {
  if (!threads_.contains(tid)) threads_[tid] = builder.thread(tid);
  builder.begin(threads_[tid], begin, name);
  builder.end(threads_[tid], end);
}

void Bed::finish() {
  if (std::exchange(finished_, true)) return;
  etw.advance_to(etw.now() + kMillisecond);
  collector->collect_last();
  collector->stop();
}

Result Bed::tacho(const std::string& command, const Strings& options) {
  if (path_.empty()) {
    finish();
    const TraceBuilder::Stream stream = builder.collector();
    for (const auto& [time, event] : events_) builder.add(stream, time, event);
    const std::string why(collector->why_no_switches());
    builder.about({"source", "CSWITCH", why.empty() ? "1" : "0", why});
    for (const Strings& record : records()) builder.about(record);
    path_ = folder / "etw.tacho";
    std::ofstream(path_, std::ios::binary) << builder.finish();
  }
  Strings arguments = {command, path_};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return test::tacho(arguments);
}

std::vector<Json> Bed::dumped(const std::string& type, const std::string& name) {
  if (dump_.empty()) dump_ = lines_of(tacho("dump"));
  std::vector<Json> found;
  for (const Json& event : dump_) {
    if (event["type"] == type && (name.empty() || event["name"] == name)) found.push_back(event);
  }
  return found;
}

std::vector<Strings> Bed::records() const {
  std::vector<Strings> all;
  for (ByteReader in(findings_->records()); in.left() != 0;) {
    for (std::string& text : all.emplace_back(in.varint())) text = in.string();
  }
  return all;
}

std::string Bed::reason(const std::string& source) const {
  std::string found = source == "CSWITCH" ? std::string(collector->why_no_switches()) : "absent";
  for (const Strings& record : records()) {
    if (record[0] == "source" && record[1] == source) found = record[3];
  }
  return found;
}

std::string Bed::notes() const {
  std::string all;
  for (const Strings& record : records()) all += record[0] == "note" ? record[1] + "\n" : "";
  return all;
}

std::size_t Bed::written(const std::string& type) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(events_, [&](const auto& each) { return each.second.type == type; }));
}

std::vector<std::vector<std::uint64_t>> Bed::stacks(const std::string& type) const {
  std::multimap<Nanos, std::string> sorted;
  for (const auto& [time, event] : events_) {
    if (event.type == type) sorted.emplace(time, event.values.back().bytes);
  }
  std::vector<std::vector<std::uint64_t>> all;
  for (const auto& [time, bytes] : sorted) {
    ByteReader in(as_bytes(bytes));
    for (std::uint64_t& frame : all.emplace_back(bytes.size() / 8)) frame = in.fixed<std::uint64_t>();
  }
  return all;
}

SiteId Bed::site(const SiteDescription& description) {
  sites_.push_back({{.type = std::string(description.type),
                     .name = std::string(description.name),
                     .unit = std::string(description.unit),
                     .dynamic = (description.flags & kNamedByEvent) != 0,
                     .detail = std::string(description.detail)},
                    {description.fields.begin(), description.fields.end()}});
  return static_cast<SiteId>(sites_.size());
}

void Bed::add_record(const Record& record) {
  const Site& site = sites_.at(record.site - 1);
  Made event = site.made;
  if (record.numbers.size() + record.strings.size() != site.fields.size() || record.name.has_value() != event.dynamic)
    throw std::logic_error("an event does not fit its site: " + event.type);
  if (record.name) event.name = *record.name;
  for (const FieldDescription& field : site.fields)
    event.values.push_back({std::string(field.name), field.type, 0, ""});
  auto value = event.values.begin();
  for (const Word number : record.numbers) (value++)->bits = number;
  for (const std::string_view text : record.strings) (value++)->bytes = text;
  events_.emplace_back(record.time, std::move(event));
}

void Bed::add_lost(Nanos time, std::uint64_t count) {
  events_.emplace_back(time, Made{"lost", "", {unsigned_value("count", count)}});
}

}  // namespace tacho::test
