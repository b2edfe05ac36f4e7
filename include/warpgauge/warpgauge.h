/* warpgauge's C API: times a callback that puts work on a CUDA stream. docs/c-api.md is its manual.
 *
 * It is C99, needs no CUDA header, and loads the driver at run time. A program built against this header keeps working
 * with every later library. */
#ifndef WARPGAUGE_WARPGAUGE_H
#define WARPGAUGE_WARPGAUGE_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define WARPGAUGE_API __attribute__((visibility("default")))
#else
#define WARPGAUGE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The same type as cudaStream_t and CUstream. Null is the default stream. */
typedef struct CUstream_st* warpgauge_stream;

/* Later versions may add values; any but WARPGAUGE_OK is a failure, which warpgauge_last_error() explains. */
typedef enum warpgauge_status {
  WARPGAUGE_OK = 0,
  WARPGAUGE_ERROR = 1,
  WARPGAUGE_INVALID_ARGUMENT = 2,
  WARPGAUGE_NO_GPU = 3,
  /* The callback put no kernel, copy or set on a GPU. */
  WARPGAUGE_NO_WORK = 4,
  /* A callback returned something other than 0. */
  WARPGAUGE_CALLBACK_FAILED = 5
} warpgauge_status;

/* On the CPU a time is the wall time of the callback. AUTO takes the GPU if there is one. */
typedef enum warpgauge_device {
  WARPGAUGE_DEVICE_GPU = 0,
  WARPGAUGE_DEVICE_CPU = 1,
  WARPGAUGE_DEVICE_AUTO = 2
} warpgauge_device;

/* Burst rests the GPU between samples; sustained runs it back to back, at its power limit. */
typedef enum warpgauge_mode { WARPGAUGE_MODE_BURST = 0, WARPGAUGE_MODE_SUSTAINED = 1 } warpgauge_mode;

/* The GPU's L2 cache at the start of each execution. AUTO is cold in a burst, and warm when sustained. */
typedef enum warpgauge_cache {
  WARPGAUGE_CACHE_COLD = 0,
  WARPGAUGE_CACHE_WARM = 1,
  WARPGAUGE_CACHE_AUTO = 2
} warpgauge_cache;

/* The unit that does the flops: the plain cores for F32, and tensor cores for the rest where the card has them. AUTO
 * goes by the name of the longest kernel, or else takes the 16-bit tensor cores and says so in a note. */
typedef enum warpgauge_math {
  WARPGAUGE_MATH_AUTO = 0,
  WARPGAUGE_MATH_F64 = 1,
  WARPGAUGE_MATH_F32 = 2,
  WARPGAUGE_MATH_TF32 = 3,
  WARPGAUGE_MATH_F16 = 4,
  WARPGAUGE_MATH_BF16 = 5,
  WARPGAUGE_MATH_FP8 = 6,
  WARPGAUGE_MATH_S8 = 7,
  WARPGAUGE_MATH_FP4 = 8,
  WARPGAUGE_MATH_F16_ACC16 = 9
} warpgauge_math;

typedef enum warpgauge_verdict {
  WARPGAUGE_TRUSTED = 0,
  WARPGAUGE_DOUBTFUL = 1,
  WARPGAUGE_UNTRUSTED = 2
} warpgauge_verdict;

/* The time that a race judges by. AUTO is the span in a burst, and otherwise the busy time. */
typedef enum warpgauge_metric {
  WARPGAUGE_METRIC_AUTO = 0,
  WARPGAUGE_METRIC_BUSY = 1,
  WARPGAUGE_METRIC_SPAN = 2,
  WARPGAUGE_METRIC_LOOP = 3
} warpgauge_metric;

/* Called on the caller's thread. Returns 0, or anything else to stop measuring. It must not throw or longjmp. */
typedef int (*warpgauge_callback)(warpgauge_stream stream, void* user);

/* The same for `count` calls in a row. */
typedef int (*warpgauge_repeat_callback)(int64_t count, warpgauge_stream stream, void* user);

/* What has become of the work's data. */
typedef enum warpgauge_data {
  WARPGAUGE_DATA_SOUND = 0,
  WARPGAUGE_DATA_NOT_FINITE = 1,
  WARPGAUGE_DATA_ZERO = 2
} warpgauge_data;

/* Start from warpgauge_default_options(). Zero is the default of all but `size` and `cache`; new members come last. */
typedef struct warpgauge_options {
  size_t size;
  /* Of the benchmark; "callback" by default. */
  const char* name;
  int64_t device; /* warpgauge_device */
  int64_t mode;   /* warpgauge_mode */
  int64_t cache;  /* warpgauge_cache */
  /* Sampling stops after this long, or when the median is known to this fraction of itself. */
  int64_t max_time_ns;
  double precision;
  /* Fixed counts in place of those rules. */
  int64_t iterations;
  int64_t warmup_iterations;
  /* Of one execution, for the rates and the roof. */
  double flops;
  double bytes;
  /* Runs before each execution, and is not timed. */
  warpgauge_callback prepare;
  /* For work that is started on the callback's behalf by another thread: returns when all of it is done. */
  warpgauge_callback finish;
  int64_t math; /* warpgauge_math */
  /* For a quick, rough time: sample for about this long, and leave the write-back out. */
  int64_t target_time_ns;
  /* Makes the calls of the loop, where each call of `launch` has a cost that a plain loop would not. */
  warpgauge_repeat_callback repeat;
  /* Called once, after timing on a GPU. Returns a warpgauge_data; any other value stops measuring. */
  warpgauge_callback inspect;
  /* From warpgauge_first_call(), if the work has run before. */
  double first_call_ns;
  /* For warpgauge_measure_variants(): if not 0, those that are clearly behind get only a rough time. */
  int64_t race;
  /* Not 0: after timing on a GPU, run the work some more times to explain it, in the result's text and JSON. */
  int64_t explain;
} warpgauge_options;

static inline warpgauge_options warpgauge_default_options(void) {
#ifdef __cplusplus
  warpgauge_options options = {};
#else
  warpgauge_options options = {0};
#endif
  options.size = sizeof options;
  options.cache = WARPGAUGE_CACHE_AUTO;
  return options;
}

/* One of several ways to do the same work. Of the options, which may be null, the first variant's say how all are
 * timed; its name, cost and callbacks are each one's own. */
typedef struct warpgauge_variant {
  warpgauge_callback launch;
  void* user;
  const warpgauge_options* options;
} warpgauge_variant;

typedef struct warpgauge_result warpgauge_result;
typedef struct warpgauge_trace warpgauge_trace;

/* Of the library, as "1.2.3". */
WARPGAUGE_API const char* warpgauge_version(void);

/* Why this thread's latest failed call failed, and what to do about it. Valid until its next failure. */
WARPGAUGE_API const char* warpgauge_last_error(void);

/* Calls `launch` many times, each of which should queue one execution on `stream`. `options` may be null. On success
 * `*result` is the caller's to free; otherwise it is null. Calls from several threads take turns. */
WARPGAUGE_API warpgauge_status warpgauge_measure(warpgauge_callback launch, void* user, warpgauge_stream stream,
                                                 const warpgauge_options* options, warpgauge_result** result);
/* The same for variants, which take turns and are ranked, with the first as the baseline. `results` has room for
 * `count`. A failure leaves them all null. */
WARPGAUGE_API warpgauge_status warpgauge_measure_variants(const warpgauge_variant* variants, size_t count,
                                                          warpgauge_stream stream, warpgauge_result** results);
/* Finds the variant to use, in a fraction of that time: the first that ties with the fastest. The results are rough,
 * and their median is the time that was judged. All work must be on `stream`, and max_time_ns is for the whole race. */
WARPGAUGE_API warpgauge_status warpgauge_race(const warpgauge_variant* variants, size_t count, warpgauge_stream stream,
                                              int64_t metric /* warpgauge_metric */, warpgauge_result** results,
                                              size_t* winner);
/* For a program that must call `launch` before it can measure: calls it once, and tells for how long `stream` stayed
 * busy after that, or 0 without a GPU. It reveals work that later calls find already done. */
WARPGAUGE_API warpgauge_status warpgauge_first_call(warpgauge_callback launch, void* user, warpgauge_stream stream,
                                                    double* busy_ns);
/* Null is allowed. */
WARPGAUGE_API void warpgauge_result_free(warpgauge_result* result);

/* The functions below take a result that is not null. Pointers that they return live as long as it does. */

/* The time for which one execution keeps the device busy. */
WARPGAUGE_API double warpgauge_result_median_ns(const warpgauge_result* result);
/* Where the median lands, 95 times in 100, in a new process. */
WARPGAUGE_API double warpgauge_result_ci_low_ns(const warpgauge_result* result);
WARPGAUGE_API double warpgauge_result_ci_high_ns(const warpgauge_result* result);
WARPGAUGE_API warpgauge_verdict warpgauge_result_verdict(const warpgauge_result* result);
/* Among variants, from 1; those that tie share one. 0 for a result that was measured alone. */
WARPGAUGE_API int64_t warpgauge_result_place(const warpgauge_result* result);
/* From the first start on the device to the last end; the mean of calls back to back; and the time that writing back
 * what a cold run leaves dirty in L2 takes. Each is NaN where it was not measured. */
WARPGAUGE_API double warpgauge_result_span_ns(const warpgauge_result* result);
WARPGAUGE_API double warpgauge_result_loop_ns(const warpgauge_result* result);
WARPGAUGE_API double warpgauge_result_write_back_ns(const warpgauge_result* result);
/* "device", "gaps", "host" or "power"; null where it is not known. */
WARPGAUGE_API const char* warpgauge_result_limited_by(const warpgauge_result* result);
/* One sentence on that, with the remedy; null unless it is something other than the device. */
WARPGAUGE_API const char* warpgauge_result_limit_text(const warpgauge_result* result);
/* In the order taken, without the warm-up. */
WARPGAUGE_API size_t warpgauge_result_sample_count(const warpgauge_result* result);
WARPGAUGE_API const double* warpgauge_result_samples_ns(const warpgauge_result* result);

/* The kernels, copies and sets of one execution, longest first. An index past the last gives null or 0. */
WARPGAUGE_API size_t warpgauge_result_kernel_count(const warpgauge_result* result);
WARPGAUGE_API const char* warpgauge_result_kernel_name(const warpgauge_result* result, size_t index);
WARPGAUGE_API int64_t warpgauge_result_kernel_launches(const warpgauge_result* result, size_t index);
WARPGAUGE_API double warpgauge_result_kernel_total_ns(const warpgauge_result* result, size_t index);

/* The table that `warpgauge run` would print, with the reasons for the verdict. Null on failure. */
WARPGAUGE_API const char* warpgauge_result_text(const warpgauge_result* result);
/* Everything, as a results.json of one benchmark. Null on failure. */
WARPGAUGE_API const char* warpgauge_result_json(const warpgauge_result* result);

/* Writes results of different names to `path` if that ends in ".json", and otherwise to `path`/results.json. */
WARPGAUGE_API warpgauge_status warpgauge_save(const warpgauge_result* const* results, size_t count, const char* path);

/* Records this process's kernels, copies and sets into a file that `warpgauge stats` and `warpgauge digest --trace`
 * read. */
WARPGAUGE_API warpgauge_status warpgauge_trace_start(const char* path, warpgauge_trace** trace);
/* Waits for the GPUs and writes the file. It frees `trace` even if it fails. */
WARPGAUGE_API warpgauge_status warpgauge_trace_stop(warpgauge_trace* trace);

/* Not for users. Makes this process a worker of the warpgauge program that started it, and never returns. */
WARPGAUGE_API void warpgauge_run_worker(void);

#ifdef __cplusplus
}
#endif

#endif
