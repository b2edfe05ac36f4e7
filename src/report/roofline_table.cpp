#include "report/roofline_table.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/kernel_name.hpp"
#include "report/distributed_text.hpp"
#include "report/figures.hpp"
#include "report/paragraph.hpp"

namespace wg::report {
namespace {

void add_to(std::optional<double>& sum, const std::optional<double>& part) {
  if (sum && part) *sum += *part;
}

void merge_into(RooflineRow& group, const RooflineRow& row) {
  const double time_ns = group.time_ns + row.time_ns;
  const auto weigh = [&](std::optional<double>& mean, const std::optional<double>& part) {
    if (mean && part) mean = (*mean * group.time_ns + *part * row.time_ns) / time_ns;
  };
  weigh(group.flops_per_s, row.flops_per_s);
  weigh(group.bytes_per_s, row.bytes_per_s);
  weigh(group.roof_share, row.roof_share);
  group.time_ns = time_ns;
  group.executions += row.executions;
  add_to(group.lost_ns, row.lost_ns);
  add_to(group.flops, row.flops);
  add_to(group.bytes_accessed, row.bytes_accessed);
}

// A table has room for the file, not for its folders.
std::string short_source(const std::optional<std::string>& source) {
  return source ? source->substr(source->rfind('/') + 1) : "";
}

}  // namespace

Table roofline_table(const std::vector<RooflineRow>& groups, std::string title, size_t top) {
  Table table{{{"Lost", kRight},
               {"Time", kRight},
               {"Count", kRight},
               {"TFLOP/s", kRight},
               {"GB/s", kRight},
               {"Roof", kRight},
               {"Bound"},
               {std::move(title), Align::kLeft, true},
               {"Source", Align::kLeft, true}}};
  table.drop_order = {"Source", "GB/s", "TFLOP/s", "Count", "Bound", "Roof"};
  for (const RooflineRow& row : std::span(groups).first(std::min(top, groups.size()))) {
    const std::string bound = !row.bound                ? (row.flops ? "" : "unpriced")
                              : *row.bound == "compute" ? "compute, " + row.math.value_or("")
                                                        : *row.bound;
    table.rows.push_back({row.lost_ns ? format_duration(*row.lost_ns, 3) : "", format_duration(row.time_ns, 3),
                          format_times(row.executions), format_teraflops(row.flops_per_s),
                          format_gigabytes(row.bytes_per_s), row.roof_share ? format_percent(*row.roof_share) : "",
                          bound, row.name, short_source(row.source)});
  }
  table.left_out = beyond(groups.size(), top);
  table.drop_empty_columns();
  return table;
}

std::string describe_peaks(const std::vector<RooflineRow>& rows) {
  std::vector<std::string> peaks;
  for (const RooflineRow& row : rows) {
    if (!row.bound || !row.peak_bytes_per_s) continue;
    std::string peak = format_peak({row.peak_flops_per_s.value_or(0), *row.peak_bytes_per_s, *row.bound, 0, row.math});
    if (std::ranges::count(peaks, peak) == 0) peaks.push_back(std::move(peak));
  }
  return peaks.empty() ? "" : wg::format("Peaks: {}.", join(peaks, ", "));
}

std::vector<RooflineRow> group_alike(const std::vector<RooflineRow>& rows) {
  std::vector<RooflineRow> groups;
  std::map<std::tuple<std::string, std::string, std::vector<std::string>, double, double>, size_t> places;
  for (const RooflineRow& row : rows) {
    const auto each = [&](const std::optional<double>& amount) {
      return row.executions > 0 ? amount.value_or(0) / row.executions : 0;
    };
    // A product and its gradient have one cost and one line, but XLA gives only identical fusions one kernel.
    const std::tuple key(row.op, row.source.value_or(row.kernels.empty() ? row.name : ""), row.kernels, each(row.flops),
                         each(row.bytes_accessed));
    const auto [place, is_new] = places.try_emplace(key, groups.size());
    is_new ? groups.push_back(row) : merge_into(groups[place->second], row);
  }
  // What has no roof could be losing all its time, so it ranks by that.
  std::ranges::stable_sort(groups, std::greater(),
                           [](const RooflineRow& row) { return row.lost_ns.value_or(row.time_ns); });
  return groups;
}

std::string roofline_summary(const Roofline& roofline) {
  double lost_ns = 0;
  for (const RooflineRow& row : roofline.rows) lost_ns += row.lost_ns.value_or(0);
  return wg::format("{} of the {} that one execution launches is attributed, to {}{}.",
                    format_percent(roofline.attributed_share), format_duration(roofline.time_ns),
                    plural(std::ssize(roofline.rows), "instruction"),
                    lost_ns > 0 ? wg::format("; they lose {} against their roofs", format_duration(lost_ns, 3)) : "");
}

std::string roofline_text(const Roofline& roofline, RowLimit limit, const Terminal& terminal, std::string_view indent) {
  const size_t top = limit.rows;
  std::string text = paragraph(roofline_summary(roofline), terminal, indent);
  if (!roofline.rows.empty())
    text += limit.to_terminal(roofline_table(group_alike(roofline.rows), "Instruction", top), terminal, indent);
  if (const std::string peaks = describe_peaks(roofline.rows); !peaks.empty())
    text += paragraph(peaks, terminal, indent);
  if (roofline.unattributed.empty()) return text;
  Table table{{{"Time", Align::kRight}, {"Count", Align::kRight}, {"Unattributed", Align::kLeft, true}}};
  for (const UnattributedKernel& kernel :
       std::span(roofline.unattributed).first(std::min(top, roofline.unattributed.size()))) {
    table.rows.push_back(
        {format_duration(kernel.time_ns, 3), format_times(kernel.count), short_kernel_name(kernel.name)});
  }
  table.left_out = beyond(roofline.unattributed.size(), top);
  return text + "\n" + limit.to_terminal(table, terminal, indent);
}

std::string module_text(const Benchmark& row, const Terminal& terminal) {
  constexpr size_t kTopRows = 8;
  std::string text;
  if (row.time && row.time->devices.size() > 1) {
    std::vector<std::string> times;
    for (const DeviceTime& device : row.time->devices)
      times.push_back(wg::format("{}: {}", device.index, format_duration(device.busy_ns)));
    text += paragraph(wg::format("On each of the {} devices: {}.", times.size(), join(times, ", ")), terminal);
  }
  if (row.distributed) text += distributed_text(*row.distributed, terminal);
  if (row.peak_memory_bytes && row.device == DeviceKind::kGpu)
    text += wg::format("  Peak device memory: {}.\n", format_bytes(*row.peak_memory_bytes));
  return row.roofline ? text + roofline_text(*row.roofline, {kTopRows}, terminal, "  ") : text;
}

}  // namespace wg::report
