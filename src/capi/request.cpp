#include "capi/request.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "base/format.hpp"
#include "base/units.hpp"
#include "suite/job.hpp"

namespace wg::capi {
namespace {

constexpr size_t kFirstOptionsSize = offsetof(warpgauge_options, finish) + sizeof(warpgauge_callback);
// A larger size was never set.
constexpr size_t kLargestOptionsSize = 4096;
constexpr int64_t kLongestTimeNs = int64_t{24} * 3600 * kSecond;

warpgauge_options current_options(const warpgauge_options* given) {
  warpgauge_options options = warpgauge_default_options();
  if (given == nullptr) return options;
  require(given->size >= kFirstOptionsSize && given->size <= kLargestOptionsSize,
          wg::format("the options have a size of {}", given->size), "Start from warpgauge_default_options().");
  const size_t known = std::min(given->size, sizeof options);
  const std::span newer = std::span(reinterpret_cast<const char*>(given), given->size).subspan(known);
  require(std::ranges::count(newer, 0) == std::ssize(newer), "an option is set that this library does not know",
          "Upgrade libwarpgauge to the version of its header.");
  std::memcpy(&options, given, known);
  return options;
}

void require_within(const char* name, auto value, auto largest) {
  require(value >= 0 && value <= largest, wg::format("{} is {}, and must be from 0 to {}", name, value, largest));
}

template <typename Value>
std::optional<Value> unless_zero(Value value) {
  return value != 0 ? std::optional(value) : std::nullopt;
}

void check_status(const char* role, int status) {
  if (status != 0) throw Failure(WARPGAUGE_CALLBACK_FAILED, wg::format("the {} callback returned {}", role, status));
}

std::optional<Cause> cause_of_data(int state) {
  if (state != WARPGAUGE_DATA_NOT_FINITE && state != WARPGAUGE_DATA_ZERO)
    return check_status("inspect", state), std::nullopt;
  return Cause{CauseKind::kDegenerateData, Verdict::kDoubtful,
               wg::format("its data has become {}, on which a GPU draws less power and can run faster",
                          state == WARPGAUGE_DATA_ZERO ? "all zeros" : "NaN or infinite"),
               "Restore the inputs with prepare, or keep the results from feeding back into them."};
}

}  // namespace

std::function<void()> checked_call(const char* role, warpgauge_callback callback, warpgauge_stream stream, void* user) {
  if (callback == nullptr) return {};
  return [=] { check_status(role, callback(stream, user)); };
}

void require(bool holds, const std::string& message, std::string remedy) {
  if (!holds) throw Failure(WARPGAUGE_INVALID_ARGUMENT, message, std::move(remedy));
}

Request read_request(warpgauge_callback launch, void* user, warpgauge_stream stream, const warpgauge_options* given) {
  require(launch != nullptr, "the launch callback is null");
  const warpgauge_options options = current_options(given);
  require_within("device", options.device, int64_t{WARPGAUGE_DEVICE_AUTO});
  require_within("mode", options.mode, int64_t{WARPGAUGE_MODE_SUSTAINED});
  require_within("math", options.math, int64_t{WARPGAUGE_MATH_F16_ACC16});
  require_within("cache", options.cache, int64_t{WARPGAUGE_CACHE_AUTO});
  require_within("max_time_ns", options.max_time_ns, kLongestTimeNs);
  require_within("target_time_ns", options.target_time_ns, kLongestTimeNs);
  require_within("first_call_ns", options.first_call_ns, static_cast<double>(kLongestTimeNs));
  require_within("precision", options.precision, 1.0);
  require_within("iterations", options.iterations, suite::kMaxIterations);
  require_within("warmup_iterations", options.warmup_iterations, suite::kMaxIterations);
  require_within("flops", options.flops, 1e30);
  require_within("bytes", options.bytes, 1e30);

  Request request{.name = options.name != nullptr && *options.name != 0 ? options.name : "callback",
                  .stream = stream,
                  .options = {.mode = options.mode == WARPGAUGE_MODE_BURST ? Mode::kBurst : Mode::kSustained,
                              .limits = {.max_time_ns = unless_zero(options.max_time_ns),
                                         .precision = unless_zero(options.precision),
                                         .iterations = unless_zero(options.iterations),
                                         .warmup_iterations = unless_zero(options.warmup_iterations),
                                         .target_time_ns = unless_zero(options.target_time_ns)}},
                  .work = timing::Work{.launch = checked_call("launch", launch, stream, user),
                                       .finish = checked_call("finish", options.finish, stream, user)}};
  if (options.cache != WARPGAUGE_CACHE_AUTO)
    request.options.cache = options.cache == WARPGAUGE_CACHE_COLD ? Cache::kCold : Cache::kWarm;
  request.options.explain = options.explain != 0;
  if (options.race != 0) request.options.limits.race = true;
  request.first_call_ns = options.first_call_ns;
  if (options.repeat != nullptr)
    request.work.repeat_launch = [=](int64_t count) { check_status("repeat", options.repeat(count, stream, user)); };
  if (options.inspect != nullptr) request.inspect = [=] { return cause_of_data(options.inspect(stream, user)); };
  if (auto prepare = checked_call("prepare", options.prepare, stream, user)) {
    request.work.prepare = [prepare = std::move(prepare)] {
      prepare();
      return true;
    };
  }
  if (options.math != WARPGAUGE_MATH_AUTO) {
    using enum analysis::Math;
    request.math =
        std::array{kF64, kF32, kTf32, kF16, kBf16, kFp8, kS8, kFp4, kF16Acc16}[options.math - WARPGAUGE_MATH_F64];
  }
  if (options.device != WARPGAUGE_DEVICE_AUTO) {
    request.device = options.device == WARPGAUGE_DEVICE_GPU ? DeviceKind::kGpu : DeviceKind::kCpu;
  }
  if (options.flops + options.bytes > 0) {
    request.cost = Cost{.flops = options.flops, .bytes_accessed = options.bytes, .model = "declared"};
  }
  return request;
}

}  // namespace wg::capi
