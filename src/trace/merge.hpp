#pragma once

#include <vector>

#include "model/timeline.hpp"

namespace wg::trace {

// One timeline for the files of one job. Devices keep their numbers if no two ranks, hosts or files use the same;
// otherwise each also gets its source.
Timeline merge_timelines(std::vector<Timeline> parts);

// Whether these are different ranks of one distributed job, rather than different runs.
bool are_ranks(const std::vector<Timeline>& parts);

}  // namespace wg::trace
