#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/table.hpp"

namespace wg::report {

// Demangled as far as possible, without the "void" that every kernel template starts with.
std::string function_label(std::string_view function);

// Turns the functions in the first column into labels. Long ones that begin alike, as the instances of a template do,
// skip to where they differ.
void label_functions(Table& table);

}  // namespace wg::report
