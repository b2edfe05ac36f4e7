#pragma once

#include <map>
#include <string>

#include "suite/job.hpp"
#include "suite/suite_value.hpp"

namespace wg::suite {

// Ranks the entries of a suite that name the same `problem` together, with the first as the baseline.
class Problems {
 public:
  // Throws Error if the job's times could not stand beside the others'.
  void add(const SuiteValue& problem, Job& job);

 private:
  std::map<std::string, Job> first_;
};

}  // namespace wg::suite
