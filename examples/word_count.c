/* Tracing from C: counts the words in some files.
 *
 *   cc word_count.c $(pkg-config --cflags --libs tacho) -o word_count
 *   tacho record -o words.tacho -- ./word_count README.md && tacho report words.tacho
 */
#include <tacho/tacho.h>

#include <ctype.h>
#include <stdio.h>

static long count_words(FILE* file) {
  TRACE_BEGIN("count");
  long words = 0;
  for (int last = ' ', next = 0; (next = getc(file)) != EOF; last = next) words += isspace(last) && !isspace(next);
  TRACE_ARGS("words", words);
  TRACE_END();
  return words;
}

int main(int argc, char** argv) {
  int status = 0;
  long total = 0;
  for (int i = 1; i < argc; ++i) {
    TRACE_BEGIN("file", "path", argv[i]);
    FILE* file = fopen(argv[i], "r");
    if (file != NULL) {
      total += count_words(file);
      fclose(file);
      TRACE_COUNTER("total", total, "words");
    } else {
      perror(argv[i]);
      TRACE_INSTANT("cannot open");
      status = 1;
    }
    TRACE_END();
  }
  printf("%ld\n", total);
  return status;
}
