#pragma once

#include <cstdint>
#include <map>

#include "model/result.hpp"

// What other programs and the kernel did to a run on the CPU.
namespace wg::timing {

// Over a stretch of time, summed over the cores that this process may use, or over its threads.
struct CpuLoad {
  int cores = 0;
  double total_ns = 0;
  double idle_ns = 0;
  // Taken by a hypervisor.
  double stolen_ns = 0;
  double own_ns = 0;
  // Ready to run, without a core.
  double waited_ns = 0;
  int64_t preemptions = 0;
  // The part of own_ns in the kernel.
  double system_ns = 0;
  int64_t page_faults = 0;
};

// Starts when it is made.
class CpuLoadWatch {
 public:
  CpuLoadWatch();
  // Waits until the kernel's counts of idle time have moved enough to tell.
  CpuLoad finish() const;

 private:
  int64_t start_ns_;
  CpuLoad start_;
  std::map<std::string, double> waits_ns_;
};

// If others disturbed the timed row, gives it the cause and an interval that allows for them.
void allow_for(const CpuLoad& load, Benchmark& row);
// If mapping fresh memory took much of the time, gives the row a note.
void note_page_faults(const CpuLoad& load, Benchmark& row);

}  // namespace wg::timing
