#pragma once

#include <string>
#include <vector>

#include "suite/job.hpp"
#include "suite/suite_value.hpp"

// One module under several sets of XLA's flags.
namespace wg::workloads {

struct FlagSet {
  std::string name;
  std::vector<std::string> flags;
};

// "NAME=FLAGS", or only the flags, which then give the name; nothing is "default". Throws Error.
FlagSet parse_flag_set(std::string_view text);
// A list of such texts, or a table of flags by name. Throws Error.
std::vector<FlagSet> read_flag_sets(const suite::SuiteValue& value);

// Gives a module's job a case for each set in place of those that it has, to be ranked against the first. Throws Error.
void set_variants(suite::Job& job, const std::vector<FlagSet>& sets);

// XLA reads its flags once, so such a case needs a process of its own.
bool is_variant(const suite::Case& item);
// Inside the job's folder.
std::string folder_of_variant(const suite::Case& item);

}  // namespace wg::workloads
