#include "analysis/torch/op_rows.hpp"

#include <map>

#include "analysis/roofline.hpp"
#include "analysis/torch/op_roof.hpp"
#include "analysis/torch/op_site.hpp"
#include "analysis/traced_card.hpp"
#include "base/demangle.hpp"
#include "base/text.hpp"
#include "model/early_start.hpp"
#include "model/kernel_name.hpp"

namespace wg::analysis {
namespace {

// All the calls of an op with the same arguments and stack.
struct CallTotals {
  double calls = 0;
  double time_ns = 0;
  double blocks = 0;
  std::map<StringId, int64_t> kernel_times_ns;
};

void add_entry(std::map<std::string, UnattributedKernel>& list, const std::string& name, double count, double time_ns) {
  UnattributedKernel& entry = list[name];
  entry = {name, entry.count + count, entry.time_ns + time_ns};
}

class OpRows {
 public:
  OpRows(const Timeline& timeline, const OpScope& span)
      : timeline_(timeline), card_(card_of(timeline.devices[span.device].properties)) {
    const std::vector<bool> is_bounded = bounded_by_card(timeline);
    std::vector<CallTotals*> by_site(timeline.sites.size());
    EarlyStarts starts;
    for (const Activity& activity : timeline.devices[span.device].activities) {
      const Operation& operation = timeline.operation_of(activity);
      const Site& site = timeline.site_of(activity);
      const int64_t own_ns =
          activity.duration_ns - starts.wait_ns(operation.stream_key(), activity.start_ns, activity.end_ns());
      if (!span.holds(activity) || site.phase != Phase::kSteady) continue;
      CallTotals*& totals = by_site[activity.site];
      // An op around a graph's launch, such as a compiled region, says nothing of the graph's kernels.
      if (totals == nullptr) totals = &totals_[{site.graph_node != 0 ? 0 : site.call, site.stack}];
      // A copy from the host and one within the card can be the same call of copy_.
      const bool is_copy = operation.kind == ActivityKind::kMemcpy;
      if (is_bounded[activity.operation] || !is_copy) totals->calls += site.opens_call;
      if (!is_bounded[activity.operation]) continue;
      totals->time_ns += static_cast<double>(own_ns);
      totals->blocks += 1.0 * operation.grid[0] * operation.grid[1] * operation.grid[2];
      totals->kernel_times_ns[operation.name] += own_ns;
      if (site.call == 0 || site.graph_node != 0) ++launches_without_op_[operation.name];
    }
  }

  OpTable table() {
    for (const auto& [key, totals] : totals_) {
      if (totals.time_ns > 0 && key.first != 0) add_op(timeline_.op_calls[key.first], key.second, totals);
      if (key.first != 0) continue;
      for (const auto& [name, time_ns] : totals.kernel_times_ns) {
        add_entry(unattributed_, timeline_.strings[name], std::exchange(launches_without_op_[name], 0),
                  static_cast<double>(time_ns));
      }
    }
    OpTable table{.priced_from = "pytorch"};
    for (auto& [key, row] : rows_) {
      add_rates(row);
      // The order of their names' numbers depends on the trace's format.
      std::ranges::sort(row.kernels);
      hold_against_roof(row, card_, std::get<Math>(key));
      table.rows.push_back(std::move(row));
    }
    for (const auto& [name, entry] : unpriced_) table.unpriced.push_back(entry);
    for (const auto& [name, entry] : unattributed_) table.unattributed.push_back(entry);
    return table;
  }

 private:
  void add_op(const OpCall& call, uint32_t stack, const CallTotals& totals) {
    const std::string& name = timeline_.strings[call.name];
    const auto longest =
        std::ranges::max_element(totals.kernel_times_ns, {}, [](const auto& each) { return each.second; });
    const std::string kernel = demangle_start(timeline_.strings[longest->first]);
    const RecordedArguments arguments = recorded_arguments(timeline_, call);
    // Without its first launch, which a filter may have taken, a call's time is not whole.
    const std::optional<OpCost> cost =
        totals.calls > 0
            ? price_op(name, arguments, {kernel, static_cast<int64_t>(std::min(totals.blocks / totals.calls, 1e15))})
            : std::nullopt;
    if (!cost) return add_entry(unpriced_, name, totals.calls, totals.time_ns);
    // A list of scalars fills as many blocks as one of large tensors, which only its speed gives away.
    constexpr double kFarPastTheRoof = 1.5;
    if (cost->is_upper_bound &&
        totals.calls * least_time_ns(*cost, Math::kF32, card_).value_or(0) > kFarPastTheRoof * totals.time_ns)
      return add_entry(unpriced_, name, totals.calls, totals.time_ns);
    const std::string shapes = cost->is_upper_bound ? "(sized by its grid)" : describe_arguments(arguments);
    const std::string label(trim(name + " " + shapes));
    const std::optional<std::string> source = source_of(timeline_, stack);
    const Math math = math_of(*cost, kernel, card_);
    const RooflineRow blank{
        .name = label, .op = name, .source = source, .matched_by = "op", .flops = 0, .bytes_accessed = 0};
    RooflineRow& row = rows_.try_emplace({label, source.value_or(""), math}, blank).first->second;
    row.executions += totals.calls;
    row.time_ns += totals.time_ns;
    *row.flops += totals.calls * cost->flops;
    *row.bytes_accessed += totals.calls * cost->bytes;
    for (const auto& [id, time_ns] : totals.kernel_times_ns) {
      const auto [known, is_new] = short_names_.try_emplace(id);
      if (is_new) known->second = short_kernel_name(timeline_.strings[id]);
      if (std::ranges::find(row.kernels, known->second) == row.kernels.end()) row.kernels.push_back(known->second);
    }
  }

  const Timeline& timeline_;
  Card card_;
  // By the call and the stack.
  std::map<std::pair<uint32_t, uint32_t>, CallTotals> totals_;
  std::map<StringId, double> launches_without_op_;
  std::map<StringId, std::string> short_names_;
  std::map<std::tuple<std::string, std::string, Math>, RooflineRow> rows_;
  std::map<std::string, UnattributedKernel> unpriced_;
  std::map<std::string, UnattributedKernel> unattributed_;
};

}  // namespace

OpTable torch_op_rows(const Timeline& timeline, const OpScope& span) { return OpRows(timeline, span).table(); }

}  // namespace wg::analysis
