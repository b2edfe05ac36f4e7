#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "device/cupti/cupti_client.hpp"

// The card's counters, through CUPTI's range profiler. It leaves the clocks alone.
namespace wg::device {

// A failed call of a profiler's, with what an administrator would change if that is why.
Error describe_profiler_fault(const char* function, int status);

// How a chip is to count some metrics.
struct CounterPlan {
  std::string chip;
  // Which counters this card can spare; empty for all that its chip has.
  std::vector<uint8_t> availability;
  // Those of the wanted ones that it has.
  std::vector<std::string> metrics;
  std::vector<uint8_t> image;
  size_t passes = 0;
};

// For a chip such as "GH100". It needs no GPU. Throws Error.
CounterPlan plan_counters(const DynamicLibrary& cupti, const std::string& chip, const std::vector<std::string>& wanted,
                          std::vector<uint8_t> availability = {});
// For the card of the current context. Throws Error, as where counters are refused.
CounterPlan plan_counters(const CuptiClient& cupti, void* context, const std::vector<std::string>& wanted);

// Counts in named ranges, each of which the caller must run once in every pass. All but the destructor throw Error.
class RangeProfiler {
 public:
  RangeProfiler(const CuptiClient& cupti, void* context, const CounterPlan& plan, size_t ranges);
  RangeProfiler(const RangeProfiler&) = delete;
  RangeProfiler& operator=(const RangeProfiler&) = delete;
  ~RangeProfiler();

  void begin_pass();
  // The device must be idle for these two.
  void open_range(const std::string& name);
  void close_range();
  // True after the last.
  bool end_pass();
  // The values of the plan's metrics, by range.
  std::map<std::string, std::map<std::string, double>> read();

 private:
  struct Api;

  std::shared_ptr<const Api> api_;
  const CounterPlan& plan_;
  std::vector<uint8_t> data_;
  std::shared_ptr<void> profiler_;
  bool is_in_pass_ = false;
  bool is_in_range_ = false;
};

}  // namespace wg::device
