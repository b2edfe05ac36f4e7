#pragma once

#include <string>

#include "base/fields.hpp"

namespace wg {

// Something other than the time that is not the same in both runs.
struct Difference {
  std::string what;
  // For a person to read; "none" where one side lacks it.
  std::string before;
  std::string after;

  bool operator==(const Difference&) const = default;
  static void fields(auto& self, auto& visit) {
    WG_FIELD(what);
    WG_FIELD(before);
    WG_FIELD(after);
  }
};

}  // namespace wg
