// The functions of <tacho/analysis.h>. No exception leaves them.
#include <fmt/format.h>
#include <tacho/analysis.h>

#include <array>
#include <cerrno>
#include <stdexcept>

#include "analysis/edit/open_traces.hpp"
#include "analysis/tables/arrow_export.hpp"
#include "analysis/tables/table_source.hpp"

struct tacho_traces {
  std::unique_ptr<tacho::Trace> trace;
};

namespace tacho {
namespace {

struct KnownTable {
  std::string_view name;
  std::unique_ptr<TableSource> (*make)(Trace&, const TableRequest&);
};
constexpr std::array<KnownTable, 7> kTables = {{{"scopes", scopes_table},
                                                {"frames", frames_table},
                                                {"counters", counters_table},
                                                {"instants", instants_table},
                                                {"samples", samples_table},
                                                {"hitches", hitches_table},
                                                {"recordings", recordings_table}}};

thread_local std::string last_error;

// Returns an errno value.
template <class Work>
int attempt(std::string& error, const Work& work) noexcept {
  try {
    work();
    return 0;
  } catch (const std::bad_alloc&) {
    error = "out of memory";
    return ENOMEM;
  } catch (const std::invalid_argument& failure) {
    error = failure.what();
    return EINVAL;
  } catch (const std::exception& failure) {
    error = failure.what();
    return EIO;
  }
}

struct TableStream {
  std::unique_ptr<Trace> trace;
  std::unique_ptr<TableSource> table;
  int failure = 0;  // which is final
  std::string error = {};

  static TableStream& of(ArrowArrayStream* stream) { return *static_cast<TableStream*>(stream->private_data); }
};

int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  TableStream& self = TableStream::of(stream);
  return attempt(self.error, [&] { export_schema(self.table->columns(), *out); });
}

int get_next(ArrowArrayStream* stream, ArrowArray* out) {
  TableStream& self = TableStream::of(stream);
  if (self.failure != 0) return self.failure;
  return self.failure = attempt(self.error, [&] {
           *out = {};
           if (const std::shared_ptr<const Batch> batch = self.table->next_batch()) export_batch(batch, *out);
         });
}

const char* get_last_error(ArrowArrayStream* stream) { return TableStream::of(stream).error.c_str(); }

void release_stream(ArrowArrayStream* stream) {
  delete &TableStream::of(stream);
  stream->release = nullptr;
}

TableRequest request_of(const tacho_table_options& options) {
  if (options.clock < TACHO_RANGE_NONE || options.clock > TACHO_RANGE_TS)
    throw std::invalid_argument("`clock` is not a tacho_range_clock");
  TableRequest request{{.uses_dictionaries = options.dictionaries != 0}};
  if (options.columns != nullptr)
    request.columns.names.emplace(options.columns, options.columns + options.column_count);
  if (options.clock != TACHO_RANGE_NONE) request.range = {options.from, options.to};
  request.range_is_wall_time = options.clock == TACHO_RANGE_WALL_TIME;
  return request;
}

const KnownTable& table_named(std::string_view name) {
  const auto found = std::ranges::find(kTables, name, &KnownTable::name);
  if (found != kTables.end()) return *found;
  std::string names;
  for (const KnownTable& table : kTables) names.append(names.empty() ? "" : ", ").append(table.name);
  throw std::invalid_argument(fmt::format("there is no table '{}'; there are {}", name, names));
}

}  // namespace
}  // namespace tacho

tacho_traces* tacho_traces_open(const char* const* paths, size_t count, size_t threads) {
  constexpr std::size_t kMostThreads = 1024;
  tacho_traces* traces = nullptr;
  tacho::attempt(tacho::last_error, [&] {
    const std::vector<std::string> files = tacho::find_traces(std::vector<std::string>(paths, paths + count));
    traces = new tacho_traces{tacho::open_traces(files, {.threads = std::min(threads, kMostThreads)})};
  });
  return traces;
}

void tacho_traces_close(tacho_traces* traces) { delete traces; }

const char* tacho_traces_damage(const tacho_traces* traces, size_t number) {
  thread_local std::string sentence;
  sentence.clear();
  tacho::attempt(sentence, [&] {
    for (const std::shared_ptr<tacho::OpenedFile>& file : traces->trace->index().files) {
      const std::vector<std::string> own = file->damage.sentences();
      if (number < own.size()) return void(sentence = file->path + " is damaged: " + own[number]);
      number -= own.size();
    }
  });
  return sentence.empty() ? nullptr : sentence.c_str();
}

int tacho_traces_read(const tacho_traces* traces, const char* table, const tacho_table_options* options,
                      ArrowArrayStream* stream) {
  using namespace tacho;
  return attempt(last_error, [&] {
    auto self = std::make_unique<TableStream>();
    self->trace = traces->trace->share();
    self->table =
        table_named(table).make(*self->trace, request_of(options != nullptr ? *options : tacho_table_options{}));
    *stream = {get_schema, get_next, get_last_error, release_stream, self.release()};
  });
}

const char* tacho_traces_error() { return tacho::last_error.c_str(); }
