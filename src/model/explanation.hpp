#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "model/finding.hpp"

// Why kernels take the time that they do. Shares are from 0 to 1.
namespace wg {

// Of a unit of the card, the share of its peak that is used; of a reason for stalls, the share of the warps' time.
struct NamedShare {
  std::string name;
  double share = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(share);
  }
};

// A line of source, or one instruction where the code has no line information.
struct AnnotatedLine {
  // "model.py:54", or "+0x1a0".
  std::string source;
  // The line where its file could be read, and else its costliest instruction.
  std::string text;
  // Of the samples of the warps. Absent where none were taken.
  std::optional<double> share;
  // The commonest reason why they waited there.
  std::optional<std::string> stall;
  // Of the findings that point here.
  std::vector<std::string> kinds;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(source);
    WG_FIELD(text);
    WG_FIELD(share);
    WG_FIELD(stall);
    WG_FIELD(kinds);
  }
};

struct KernelExplanation {
  // Demangled.
  std::string name;
  // "sm_90"
  std::optional<std::string> architecture;
  // The instruction of a module that launched it.
  std::optional<std::string> op;
  // The conclusion.
  std::string sentence;
  // The best that there was.
  Evidence evidence = Evidence::kMachineCode;
  // In one execution of the benchmark, by its timing. Absent where nothing ran.
  std::optional<int64_t> count;
  std::optional<double> total_ns;
  // The busiest unit, or "latency" or "launch" where none is busy.
  std::optional<std::string> bound;
  // The time that its traffic and arithmetic need at the card's peaks, over the time taken.
  std::optional<double> roof_share;
  std::vector<Finding> findings;
  std::optional<int64_t> registers;
  std::optional<int64_t> shared_memory_bytes;
  std::optional<int64_t> local_memory_bytes;
  // An estimate of the part of total_ns that using it costs, however small.
  std::optional<double> spill_ns;
  std::optional<double> occupancy;
  // "registers", "shared_memory", "blocks" or "threads".
  std::optional<std::string> occupancy_limit;
  // The grid over the blocks that the card holds at once.
  std::optional<double> waves;
  // Both largest first.
  std::vector<NamedShare> units;
  std::vector<NamedShare> stalls;
  std::vector<AnnotatedLine> lines;
  // Of one launch, such as "dram_read_bytes". Absent where none were read.
  std::optional<std::map<std::string, double>> counters;
  // How many instructions of each sort the code holds. Absent where it could not be read.
  std::optional<std::map<std::string, int64_t>> code;
  std::vector<std::string> notes;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(architecture);
    WG_FIELD(op);
    WG_FIELD(sentence);
    WG_FIELD(evidence);
    WG_FIELD(count);
    WG_FIELD(total_ns);
    WG_FIELD(bound);
    WG_FIELD(roof_share);
    WG_FIELD(findings);
    WG_FIELD(registers);
    WG_FIELD(shared_memory_bytes);
    WG_FIELD(local_memory_bytes);
    WG_FIELD(spill_ns);
    WG_FIELD(occupancy);
    WG_FIELD(occupancy_limit);
    WG_FIELD(waves);
    WG_FIELD(units);
    WG_FIELD(stalls);
    WG_FIELD(lines);
    WG_FIELD(counters);
    WG_FIELD(code);
    WG_FIELD(notes);
  }
};

struct Explanation {
  // The most to be won first.
  std::vector<KernelExplanation> kernels;
  // What could not be looked at, and why.
  std::vector<std::string> notes;
  // What explaining took; the second is the part of it that a process pays once.
  std::optional<double> elapsed_ns;
  std::optional<double> setup_ns;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(kernels);
    WG_FIELD(notes);
    WG_FIELD(elapsed_ns);
    WG_FIELD(setup_ns);
  }
};

}  // namespace wg
