#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

namespace wg {

// One instruction as a module of its own. Times are of one execution of it.
struct Reproducer {
  std::string instruction;
  std::string op;
  std::optional<std::string> source;
  std::optional<std::string> file;
  // In the module that it was cut from.
  std::optional<double> in_module_ns;
  std::optional<double> alone_ns;
  // "warm" or "cold": the state of L2 in which it took that time.
  std::optional<std::string> cache;
  // With the other state, where the first did not match.
  std::optional<double> other_cache_ns;
  // Whether the two times are within 10%.
  std::optional<bool> matches;
  // Why not, or what it took to match.
  std::vector<std::string> reasons;
  std::optional<std::string> error;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(instruction);
    WG_FIELD(op);
    WG_FIELD(source);
    WG_FIELD(file);
    WG_FIELD(in_module_ns);
    WG_FIELD(alone_ns);
    WG_FIELD(cache);
    WG_FIELD(other_cache_ns);
    WG_FIELD(matches);
    WG_FIELD(reasons);
    WG_FIELD(error);
  }
};

}  // namespace wg
