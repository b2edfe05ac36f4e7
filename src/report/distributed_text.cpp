#include "report/distributed_text.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/figures.hpp"
#include "report/paragraph.hpp"
#include "report/table.hpp"

namespace wg::report {
namespace {

constexpr size_t kMostRanksOrCollectives = 8;

std::string balance_sentence(const Distributed& distributed) {
  const std::string ranks = plural(std::ssize(distributed.ranks), "rank");
  if (!distributed.exposed_communication_ns) return wg::format("It ran on {}.", ranks);
  const std::string exposed = wg::format("On average a rank spends {} in communication that no computation hides.",
                                         format_duration(*distributed.exposed_communication_ns));
  if (!distributed.straggler) return wg::format("Of {}, none is clearly the slowest. {}", ranks, exposed);
  return wg::format("Of {}, rank {} on {} is the straggler: it computes for {} longer than the others. {}", ranks,
                    *distributed.straggler, printable(distributed.ranks.at(*distributed.straggler).host),
                    format_duration(distributed.straggler_excess_ns.value_or(0)), exposed);
}

Table table_of_ranks(std::vector<RankTime> ranks) {
  Table table{{{"Rank", Align::kRight},
               {"Host", Align::kLeft, true},
               {"Time", Align::kRight},
               {"Compute", Align::kRight},
               {"Exposed communication", Align::kRight}}};
  if (ranks.size() > kMostRanksOrCollectives) std::ranges::stable_sort(ranks, std::greater(), &RankTime::compute_ns);
  const auto known = [](std::optional<double> ns) { return ns ? format_duration(*ns) : ""; };
  for (const RankTime& rank : std::span(ranks).first(std::min(ranks.size(), kMostRanksOrCollectives))) {
    table.rows.push_back({std::to_string(rank.rank), rank.host, format_duration(rank.time_ns), known(rank.compute_ns),
                          known(rank.exposed_communication_ns)});
  }
  table.left_out = beyond(ranks.size(), kMostRanksOrCollectives);
  table.drop_empty_columns();
  return table;
}

Table table_of_collectives(std::span<const CollectiveTime> collectives) {
  Table table{{{"Collective", Align::kLeft, true},
               {"Op"},
               {"Devices", Align::kRight},
               {"Count", Align::kRight},
               {"Sent", Align::kRight},
               {"Transfer", Align::kRight},
               {"Waiting", Align::kRight},
               {"Bus bandwidth", Align::kRight}}};
  table.drop_order = {"Devices", "Count", "Sent", "Op"};
  for (const CollectiveTime& each : collectives.first(std::min(collectives.size(), kMostRanksOrCollectives))) {
    table.rows.push_back({each.name, each.op, std::to_string(each.group_size), wg::format("{:g}", each.executions),
                          format_bytes(each.wire_bytes), format_duration(each.transfer_ns),
                          format_duration(each.waiting_ns), format_si(each.bus_bytes_per_s, "B/s")});
  }
  table.left_out = beyond(collectives.size(), kMostRanksOrCollectives);
  return table;
}

}  // namespace

std::string distributed_text(const Distributed& distributed, const Terminal& terminal) {
  return paragraph(balance_sentence(distributed), terminal) +
         to_terminal(table_of_ranks(distributed.ranks), terminal, "  ") +
         (distributed.collectives.empty() ? ""
                                          : to_terminal(table_of_collectives(distributed.collectives), terminal, "  "));
}

}  // namespace wg::report
