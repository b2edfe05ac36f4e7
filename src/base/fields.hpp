#pragma once

#include <string_view>
#include <type_traits>

// A struct that is stored as JSON lists its members once, and base/json_fields.hpp reads and writes it from that list:
//
//   struct Point {
//     double x = 0;
//     std::optional<double> y;
//     static void fields(auto& self, auto& visit) { WG_FIELD(x); WG_FIELD(y); }
//   };
//
// The member's name is the key. An empty optional is left out. Reading ignores unknown keys and keeps the default for
// missing ones, so adding a member never breaks a stored file.
#define WG_FIELD(member) visit(#member, self.member)

namespace wg {

// An enum is stored by name. Give it `constexpr auto enum_names(Enum)`, returning the names in the order of its values.
template <typename Enum>
  requires std::is_enum_v<Enum>
constexpr std::string_view name_of(Enum value) {
  return enum_names(value)[static_cast<size_t>(value)];
}

}  // namespace wg
