#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace wg {
struct Roof;
}

// Figures that several tables show, so that each reads the same in all.
namespace wg::report {

constexpr const char* kIntervalTitle = "95% interval";
// "±0.12%", to the further end; empty for a time without an interval.
std::string format_interval(double median, double low, double high);

// Three digits; empty for no time.
std::string short_duration(std::optional<double> ns);

// The number for a column titled "TFLOP/s" or "GB/s"; empty for no rate.
std::string format_teraflops(std::optional<double> flops_per_s);
std::string format_gigabytes(std::optional<double> bytes_per_s);

// The peak that bounds the work: "989 TFLOP/s bf16", "3352 GB/s".
std::string format_peak(const Roof& roof);

// "12x", "1,024x", "0.5x".
std::string format_times(double count);

// The last row of a table that was cut.
std::string more_rows(size_t count);
// What follows that, where the command's --top made the cut.
constexpr const char* kTopHint = "; --top 0 lists them";

}  // namespace wg::report
