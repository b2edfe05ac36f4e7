#include "cli/framework/commands.hpp"

namespace wg::cli {

Command convert_command();
Command cost_command();
Command explain_command();
Command xla_runner_command();
Command xla_compute_cost_command();
Command xla_get_device_stats_command();
Command xla_compute_xspace_stats_command();
Command xla_links_command();
Command stablehlo_command();
Command doctor_command();
Command gemm_command();
Command run_command();
Command worker_command();
Command stats_command();
Command trace_command();
Command build_command();
Command digest_command();
Command compare_command();
Command bisect_command();
Command extract_command();
Command report_command();
Command merge_command();
Command history_add_command();
Command history_list_command();
Command history_show_command();
Command history_changes_command();
Command history_export_command();
Command init_command();
Command completions_command();
Command complete_command();
Command man_command();

std::vector<Topic> topics() {
  return {
      {"Measuring", {run_command(), gemm_command()}},
      {"Explaining",
       {trace_command(), stats_command(), explain_command(), cost_command(), extract_command(), convert_command()}},
      {"Building", {build_command(), digest_command()}},
      {"Results",
       {compare_command(), bisect_command(), report_command(), merge_command(), history_add_command(),
        history_list_command(), history_show_command(), history_changes_command(), history_export_command()}},
      {"Setting up", {doctor_command(), init_command(), completions_command(), man_command()}},
      {"XLA's tools",
       {xla_runner_command(), xla_compute_cost_command(), xla_get_device_stats_command(),
        xla_compute_xspace_stats_command(), xla_links_command()}},
  };
}

std::vector<Command> listed_commands() {
  std::vector<Command> commands;
  for (Topic& topic : topics()) std::ranges::move(topic.commands, std::back_inserter(commands));
  return commands;
}

std::vector<Command> all_commands() {
  std::vector<Command> commands = listed_commands();
  commands.insert(commands.end(), {worker_command(), stablehlo_command(), complete_command()});
  return commands;
}

const Command* take_command(const std::vector<Command>& commands, std::vector<std::string>& words) {
  for (size_t length = std::min<size_t>(2, words.size()); length > 0; --length) {
    const std::string name = length == 2 ? words[0] + " " + words[1] : words[0];
    const auto found = std::ranges::find(commands, name, &Command::name);
    if (found == commands.end()) continue;
    words.erase(words.begin(), words.begin() + length);
    return &*found;
  }
  return nullptr;
}

}  // namespace wg::cli
