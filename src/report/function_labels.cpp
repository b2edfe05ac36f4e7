#include "report/function_labels.hpp"

#include <algorithm>
#include <map>

#include "base/demangle.hpp"

namespace wg::report {
namespace {

constexpr size_t kLongLabel = 70;
constexpr size_t kHeadLength = 28;
// What a narrow terminal still shows of a label.
constexpr size_t kVisibleLength = 40;

}  // namespace

std::string function_label(std::string_view function) {
  const std::string name = demangle_start(function);
  return name.starts_with("void ") ? name.substr(5) : name;
}

void label_functions(Table& table) {
  std::map<std::string, std::vector<std::string*>> alike;
  for (std::vector<Cell>& row : table.rows) {
    std::string& label = row.front().text;
    label = function_label(label);
    if (label.size() > kLongLabel) alike[label.substr(0, kVisibleLength)].push_back(&label);
  }
  for (const auto& [start, members] : alike) {
    const std::string first = *members.front();
    size_t shared = std::string::npos;
    for (std::string* member : members) {
      if (*member == first) continue;
      shared = std::min<size_t>(shared, std::ranges::mismatch(first, *member).in1 - first.begin());
    }
    if (shared == std::string::npos) continue;
    // The argument that differs is shown whole, unless it is very long.
    const size_t argument = first.find_last_of("<, ", shared - 1) + 1;
    const size_t resume = shared - argument < kHeadLength ? argument : shared;
    if (resume <= kVisibleLength) continue;
    for (std::string* member : members) member->replace(kHeadLength, resume - kHeadLength, "...");
  }
}

}  // namespace wg::report
