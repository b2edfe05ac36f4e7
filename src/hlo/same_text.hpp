#pragma once

#include <cstring>
#include <string_view>

namespace wg::hlo {

// As `a == b`, without a call to memcmp, which costs more than comparing a name does.
[[gnu::always_inline]] inline bool same_text(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  const auto same_at = [&](size_t offset, size_t width) { return std::memcmp(&a[offset], &b[offset], width) == 0; };
  if (a.size() < 4) return a.empty() || (a[0] == b[0] && a[a.size() / 2] == b[a.size() / 2] && a.back() == b.back());
  if (a.size() < 8) return same_at(0, 4) && same_at(a.size() - 4, 4);
  for (size_t offset = 0; offset + 8 < a.size(); offset += 8) {
    if (!same_at(offset, 8)) return false;
  }
  return same_at(a.size() - 8, 8);
}

}  // namespace wg::hlo
