#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sass/listing.hpp"
#include "sass/profile.hpp"

namespace wg::sass {

struct Launch {
  std::array<int64_t, 3> grid{1, 1, 1};
  std::array<int64_t, 3> block{1, 1, 1};
  // As the kernel finds them. Where they were not seen, a kernel that takes only pointers is given some.
  std::optional<std::vector<uint32_t>> parameters;
};

// Works out a launch's profile without a GPU, by following some of its warps through the code.
Profile walk(const Kernel& kernel, const Launch& launch);

// Without a launch: one warp, of which each loop makes the same few trips, and whose accesses are ideal.
Profile profile_by_loops(const Kernel& kernel);

}  // namespace wg::sass
