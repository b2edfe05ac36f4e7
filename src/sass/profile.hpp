#pragma once

#include <vector>

namespace wg::sass {

constexpr double kSectorBytes = 32;
constexpr double kLineBytes = 128;

// What one instruction did in one launch, summed over its warps.
struct Activity {
  double executions = 0;
  // That came to it, and those of them for which its guard held.
  double threads = 0;
  double working_threads = 0;
  // Of global memory: the sectors and the lines of L1 that it touched, and the sectors that its bytes would fill.
  double sectors = 0;
  double lines = 0;
  double ideal_sectors = 0;
  // Those of its sectors that go on to L2, which are the ones that its block had not loaded before.
  double l2_sectors = 0;
  // Of shared memory: the passes through the banks that it took, and would take without conflicts.
  double wavefronts = 0;
  double ideal_wavefronts = 0;
  // Of an atomic: how many of its updates follow each other on the busiest line of global memory.
  double serial_updates = 0;
  // Its executions that other warps of the block sit out at a barrier, counted once for each of those warps.
  double awaited_executions = 0;
  // Its executions whose addresses depend on data, and which were taken to be ideal.
  double unknown_accesses = 0;

  // As if it ran that many times as often.
  void scale(double factor) {
    for (double* figure : {&executions, &threads, &working_threads, &sectors, &lines, &ideal_sectors, &l2_sectors,
                           &wavefronts, &ideal_wavefronts, &serial_updates, &awaited_executions, &unknown_accesses})
      *figure *= factor;
  }
};

struct Profile {
  // One for each instruction.
  std::vector<Activity> of;
  // Distinct bytes of global memory.
  double read_bytes = 0;
  double written_bytes = 0;
  // Of loads and stores whose addresses were not known, and which may or may not be distinct.
  double unplaced_bytes = 0;
  // Some branch depended on data, so the counts behind it are guesses.
  bool has_guesses = false;
  // A loop's trips were not known or not followed to their end, so only the proportions hold.
  bool is_partial = false;
};

}  // namespace wg::sass
