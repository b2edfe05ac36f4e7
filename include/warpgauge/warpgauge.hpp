// A header-only C++17 wrapper of warpgauge.h. docs/c-api.md is its manual.
#ifndef WARPGAUGE_WARPGAUGE_HPP
#define WARPGAUGE_WARPGAUGE_HPP

#include <warpgauge/warpgauge.h>

#include <chrono>
#include <cmath>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace warpgauge {

using Stream = warpgauge_stream;

enum class Device { kGpu = WARPGAUGE_DEVICE_GPU, kCpu = WARPGAUGE_DEVICE_CPU, kAuto = WARPGAUGE_DEVICE_AUTO };
enum class Mode { kBurst = WARPGAUGE_MODE_BURST, kSustained = WARPGAUGE_MODE_SUSTAINED };
enum class Cache { kCold = WARPGAUGE_CACHE_COLD, kWarm = WARPGAUGE_CACHE_WARM, kAuto = WARPGAUGE_CACHE_AUTO };
enum class Math {
  kAuto = WARPGAUGE_MATH_AUTO,
  kF64 = WARPGAUGE_MATH_F64,
  kF32 = WARPGAUGE_MATH_F32,
  kTf32 = WARPGAUGE_MATH_TF32,
  kF16 = WARPGAUGE_MATH_F16,
  kBf16 = WARPGAUGE_MATH_BF16,
  kFp8 = WARPGAUGE_MATH_FP8,
  kS8 = WARPGAUGE_MATH_S8,
  kFp4 = WARPGAUGE_MATH_FP4,
  kF16Acc16 = WARPGAUGE_MATH_F16_ACC16
};
enum class Verdict { kTrusted = WARPGAUGE_TRUSTED, kDoubtful = WARPGAUGE_DOUBTFUL, kUntrusted = WARPGAUGE_UNTRUSTED };

class Error : public std::runtime_error {
 public:
  explicit Error(warpgauge_status status) : std::runtime_error(warpgauge_last_error()), status_(status) {}
  warpgauge_status status() const { return status_; }

 private:
  warpgauge_status status_;
};

// As warpgauge_options, and the stream.
struct Options {
  std::string name{};
  Stream stream = nullptr;
  Device device = Device::kGpu;
  Mode mode = Mode::kBurst;
  Cache cache = Cache::kAuto;
  std::chrono::nanoseconds max_time{0};
  double precision = 0;
  int64_t iterations = 0;
  int64_t warmup_iterations = 0;
  double flops = 0;
  double bytes = 0;
  std::function<void(Stream)> prepare{};
  std::function<void(Stream)> finish{};
  Math math = Math::kAuto;
  bool explain = false;
};

struct Kernel {
  std::string name;
  int64_t launches;
  double total_ns;
};

class Result {
 public:
  // Takes ownership.
  explicit Result(warpgauge_result* result) : result_(result, warpgauge_result_free) {}

  double median_ns() const { return warpgauge_result_median_ns(get()); }
  double ci_low_ns() const { return warpgauge_result_ci_low_ns(get()); }
  double ci_high_ns() const { return warpgauge_result_ci_high_ns(get()); }
  Verdict verdict() const { return static_cast<Verdict>(warpgauge_result_verdict(get())); }
  std::optional<double> span_ns() const { return if_known(warpgauge_result_span_ns(get())); }
  std::optional<double> loop_ns() const { return if_known(warpgauge_result_loop_ns(get())); }
  std::optional<double> write_back_ns() const { return if_known(warpgauge_result_write_back_ns(get())); }
  std::optional<std::string> limited_by() const {
    const char* word = warpgauge_result_limited_by(get());
    return word != nullptr ? std::optional<std::string>(word) : std::nullopt;
  }

  std::vector<double> samples_ns() const {
    const double* first = warpgauge_result_samples_ns(get());
    return std::vector<double>(first, first + warpgauge_result_sample_count(get()));
  }

  std::vector<Kernel> kernels() const {
    std::vector<Kernel> all;
    for (size_t i = 0; i < warpgauge_result_kernel_count(get()); ++i) {
      all.push_back({warpgauge_result_kernel_name(get(), i), warpgauge_result_kernel_launches(get(), i),
                     warpgauge_result_kernel_total_ns(get(), i)});
    }
    return all;
  }

  std::string text() const { return or_throw(warpgauge_result_text(get())); }
  std::string json() const { return or_throw(warpgauge_result_json(get())); }
  const warpgauge_result* get() const { return result_.get(); }

  friend std::ostream& operator<<(std::ostream& out, const Result& result) { return out << result.text(); }

 private:
  static std::optional<double> if_known(double ns) { return std::isnan(ns) ? std::nullopt : std::optional<double>(ns); }
  static const char* or_throw(const char* text) { return text != nullptr ? text : throw Error(WARPGAUGE_ERROR); }

  std::shared_ptr<warpgauge_result> result_;
};

namespace detail {

// Keeps an exception on this side of the C API.
struct Calls {
  std::function<void(Stream)> launch;
  std::function<void(Stream)> prepare;
  std::function<void(Stream)> finish;
  std::exception_ptr thrown;

  template <std::function<void(Stream)> Calls::* kMember>
  static int call(Stream stream, void* user) noexcept {
    Calls& calls = *static_cast<Calls*>(user);
    try {
      (calls.*kMember)(stream);
      return 0;
    } catch (...) {
      calls.thrown = std::current_exception();
      return 1;
    }
  }
};

}  // namespace detail

// Times `launch`, which takes the stream or nothing. Throws what `launch` throws, or Error.
template <typename Launch>
Result measure(Launch&& launch, const Options& options = {}) {
  using detail::Calls;
  const auto on_stream = [&launch]([[maybe_unused]] Stream stream) {
    if constexpr (std::is_invocable_v<Launch&, Stream>) {
      launch(stream);
    } else {
      launch();
    }
  };
  Calls calls{on_stream, options.prepare, options.finish, nullptr};
  warpgauge_options plain = warpgauge_default_options();
  plain.name = options.name.c_str();
  plain.device = static_cast<int64_t>(options.device);
  plain.mode = static_cast<int64_t>(options.mode);
  plain.cache = static_cast<int64_t>(options.cache);
  plain.max_time_ns = options.max_time.count();
  plain.precision = options.precision;
  plain.iterations = options.iterations;
  plain.warmup_iterations = options.warmup_iterations;
  plain.flops = options.flops;
  plain.bytes = options.bytes;
  plain.math = static_cast<int64_t>(options.math);
  plain.explain = options.explain ? 1 : 0;
  if (options.prepare) plain.prepare = Calls::call<&Calls::prepare>;
  if (options.finish) plain.finish = Calls::call<&Calls::finish>;

  warpgauge_result* result = nullptr;
  const warpgauge_status status =
      warpgauge_measure(Calls::call<&Calls::launch>, &calls, options.stream, &plain, &result);
  if (calls.thrown) std::rethrow_exception(calls.thrown);
  if (status != WARPGAUGE_OK) throw Error(status);
  return Result(result);
}

// As warpgauge_save(). Throws Error.
inline void save(const std::vector<Result>& results, const std::string& path) {
  std::vector<const warpgauge_result*> plain;
  plain.reserve(results.size());
  for (const Result& result : results) plain.push_back(result.get());
  const warpgauge_status status = warpgauge_save(plain.data(), plain.size(), path.c_str());
  if (status != WARPGAUGE_OK) throw Error(status);
}

}  // namespace warpgauge

#endif
