#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "sass/profile.hpp"
#include "sass/warp.hpp"

namespace wg::sass {

// Counts what the memory system makes of the addresses of a sample of blocks, and scales that to the grid.
class Accesses {
 public:
  // The accesses that follow are of another block, and each stands for `weight` like it.
  void start_block(double weight);
  void add(size_t position, const Instruction& instruction, const Warp& warp, Mask lanes, Activity& activity);
  void finish(Profile& profile) const;

 private:
  struct Span {
    uint64_t first = UINT64_MAX;
    uint64_t end = 0;
    bool is_written = false;
  };
  struct Updates {
    double count = 0;
    double weighted = 0;
    int first_block = 0;
    bool spans_blocks = false;
    size_t position = 0;
  };

  void add_global(size_t position, const Instruction& instruction, const Lanes& addresses, Mask lanes,
                  Activity& activity);
  void add_shared(const Instruction& instruction, const Lanes& addresses, Mask lanes, Activity& activity) const;

  double weight_ = 1;
  int block_ = 0;
  // Sectors, for loads and for stores.
  std::array<std::unordered_set<uint64_t>, 2> touched_by_block_;
  std::array<double, 2> touched_bytes_{};
  double unplaced_bytes_ = 0;
  std::map<size_t, Span> spans_;
  // By line.
  std::unordered_map<uint64_t, Updates> updates_;
};

}  // namespace wg::sass
