#include "parameters.hpp"

#include <cstdio>
#include <cstdlib>
#include <iomanip>
#include <sstream>

namespace fake {
namespace {

std::istream& operator>>(std::istream& text, std::vector<ClockModel::State>& states) {
  std::string word;
  text >> word;
  std::istringstream list(word);
  states.clear();
  for (std::string entry; std::getline(list, entry, ',');)
    states.push_back({std::stod(entry), 1e9 * std::stod(entry.substr(entry.rfind(':') + 1))});
  return text;
}

bool read_value(const std::string& key, std::istream& text, Parameters& p) {
  const auto read = [&](const char* name, auto& value) { return key == name && text >> value; };
  return (key == "name" && text >> std::quoted(p.name)) || read("clocks", p.clock.states) ||
         read("ripple", p.clock.ripple) || read("period_ns", p.clock.period_ns) || read("step_ns", p.clock.step_ns) ||
         read("architecture", p.architecture) || read("multiprocessors", p.multiprocessors) ||
         read("max_clock_mhz", p.max_clock_mhz) || read("memory_clock_mhz", p.memory_clock_mhz) ||
         read("memory_bus_bits", p.memory_bus_bits) || read("memory_bytes", p.memory_bytes) ||
         read("l2_bytes", p.l2_bytes) || read("launch_ns", p.launch_ns) || read("cupti_block_ns", p.cupti_block_ns) ||
         read("cupti", p.cupti) || read("stolen", p.stolen) || read("reasons", p.reasons) ||
         read("mps_clients", p.mps_clients) || read("wrong", p.wrong) || read("faults", p.faults) ||
         read("hangs", p.hangs) || read("spills", p.spills) || read("profiler", p.profiler) ||
         read("write_back_ns", p.write_back_ns) || read("unhidden_ns", p.unhidden_ns) || read("gap_ns", p.gap_ns) ||
         read("first_sm", p.first_sm) || read("cupti_launch_ns", p.cupti_launch_ns) ||
         read("persisting_bytes", p.persisting_bytes) || read("counters", p.counters);
}

Parameters read_parameters() {
  const char* variable = std::getenv("FAKE_GPU");
  std::istringstream text(variable != nullptr ? variable : "");
  Parameters given;
  for (std::string key; std::getline(text >> std::ws, key, '=');) {
    if (read_value(key, text, given)) continue;
    std::fprintf(stderr, "FAKE_GPU: cannot read '%s'\n", key.c_str());
    std::abort();
  }
  return given;
}

}  // namespace

const Parameters& parameters() {
  static const Parameters& kGiven = *new Parameters(read_parameters());
  return kGiven;
}

}  // namespace fake
