/* The C API on a function that needs no GPU. Usage: sort [FOLDER_FOR_RESULTS] */
#include <stdio.h>
#include <stdlib.h>
#include <warpgauge/warpgauge.h>

enum { kCount = 10000 };

static int compare(const void* left, const void* right) {
  const unsigned a = *(const unsigned*)left, b = *(const unsigned*)right;
  return (a > b) - (a < b);
}

static int shuffle(warpgauge_stream stream, void* values) {
  (void)stream;
  for (unsigned i = 0; i < kCount; ++i) ((unsigned*)values)[i] = i * 2654435761U;
  return 0;
}

static int sort(warpgauge_stream stream, void* values) {
  (void)stream;
  qsort(values, kCount, sizeof(unsigned), compare);
  return 0;
}

int main(int argc, char** argv) {
  static unsigned values[kCount];
  warpgauge_options options = warpgauge_default_options();
  options.name = "qsort";
  options.device = WARPGAUGE_DEVICE_CPU;
  options.prepare = shuffle;

  warpgauge_result* result = NULL;
  warpgauge_status status = warpgauge_measure(sort, values, NULL, &options, &result);
  if (status == WARPGAUGE_OK) {
    const warpgauge_result* all[] = {result};
    printf("%.1f ns for each value\n", warpgauge_result_median_ns(result) / kCount);
    if (argc > 1) status = warpgauge_save(all, 1, argv[1]);
  }
  if (status != WARPGAUGE_OK) fprintf(stderr, "%s\n", warpgauge_last_error());
  warpgauge_result_free(result);
  return status == WARPGAUGE_OK ? 0 : 1;
}
