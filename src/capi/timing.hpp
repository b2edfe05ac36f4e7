#pragma once

#include <map>
#include <string>

#include "capi/request.hpp"

namespace wg::capi {

struct Timed {
  Benchmark row;
  // Of the libraries that took part.
  std::map<std::string, std::string> versions;
};

// Leaves the caller's context, and CUPTI, as it found them. Throws Failure or Error.
void time_on_gpu(const Request& request, Timed& timed);
void time_on_cpu(const Request& request, Timed& timed);

}  // namespace wg::capi
