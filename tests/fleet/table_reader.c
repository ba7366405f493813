/* Reads every table through the C interface, and prints its rows: table_reader PATH...
 * It also prints the sum of the scopes' self times, from batches that outlive their stream and the traces. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tacho/analysis.h>

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "%s\n", what);
  exit(1);
}

static int64_t count_rows(const tacho_traces* traces, const char* table, int dictionaries) {
  const tacho_table_options options = {.dictionaries = dictionaries};
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  require(tacho_traces_read(traces, table, &options, &stream) == 0 && stream.get_schema(&stream, &schema) == 0, table);
  int64_t rows = 0;
  for (struct ArrowArray batch;; batch.release(&batch)) {
    require(stream.get_next(&stream, &batch) == 0, "a batch cannot be read");
    if (batch.release == NULL) break;
    require(batch.n_children == schema.n_children, "a batch has other columns than the schema");
    for (int64_t column = 0; column < batch.n_children; ++column)
      require(batch.children[column]->length == batch.length, "a column has another length than its batch");
    rows += batch.length;
  }
  schema.release(&schema);
  stream.release(&stream);
  return rows;
}

static int64_t sum_of(const struct ArrowArray* column) {
  const uint8_t* valid = column->buffers[0];
  int64_t sum = 0;
  for (int64_t row = 0; row < column->length; ++row) {
    if (valid == NULL || (valid[row / 8] >> row % 8 & 1) != 0) sum += ((const int64_t*)column->buffers[1])[row];
  }
  return sum;
}

int main(int argc, char** argv) {
  tacho_traces* traces = tacho_traces_open((const char* const*)argv + 1, (size_t)argc - 1, 0);
  require(traces != NULL, tacho_traces_error());
  const char* tables[] = {"scopes", "frames", "counters", "instants", "samples", "hitches", "recordings"};
  for (size_t at = 0; at < sizeof tables / sizeof *tables; ++at) {
    const int64_t rows = count_rows(traces, tables[at], 0);
    require(rows == count_rows(traces, tables[at], 1), "dictionaries change the number of rows");
    printf("%s %" PRId64 "\n", tables[at], rows);
  }

  struct ArrowArrayStream stream;
  require(tacho_traces_read(traces, "scope", NULL, &stream) != 0, "an unknown table is accepted");
  const char* columns[] = {"self_ns"};
  const tacho_table_options options = {.columns = columns, .column_count = 1};
  require(tacho_traces_read(traces, "scopes", &options, &stream) == 0, "a column is refused");
  size_t damage = 0;
  while (tacho_traces_damage(traces, damage) != NULL) ++damage;
  tacho_traces_close(traces);

  enum { kMostBatches = 64 };
  struct ArrowArray kept[kMostBatches];
  size_t count = 0;
  for (struct ArrowArray batch;
       count < kMostBatches && stream.get_next(&stream, &batch) == 0 && batch.release != NULL;) {
    kept[count++] = *batch.children[0];
    batch.children[0]->release = NULL;
    batch.release(&batch);
  }
  stream.release(&stream);
  int64_t self = 0;
  for (size_t at = 0; at < count; ++at) {
    self += sum_of(&kept[at]);
    kept[at].release(&kept[at]);
  }
  printf("self_ns %" PRId64 "\ndamage %zu\n", self, damage);
  return 0;
}
