#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"

namespace wg::cli {
namespace {

const Arguments::Values& values_of(const Arguments& arguments, std::string_view name) {
  const auto found = arguments.options.find(name);
  if (found == arguments.options.end()) throw std::logic_error(wg::format("no option --{} is declared", name));
  return found->second;
}

template <typename Parse>
auto convert(const Arguments& arguments, std::string_view name, const Parse& parse) {
  using Result = std::optional<decltype(parse(std::string()))>;
  const std::optional<std::string> value = arguments.text(name);
  try {
    return value ? Result(parse(*value)) : Result();
  } catch (const Error& error) {
    throw Error(wg::format("--{}: {}", name, error.what()), error.remedy());
  }
}

}  // namespace

bool Arguments::has(std::string_view name) const { return !all(name).empty(); }

const std::vector<std::string>& Arguments::all(std::string_view name) const { return values_of(*this, name).given; }

std::optional<std::string> Arguments::text(std::string_view name) const {
  const Values& values = values_of(*this, name);
  if (!values.given.empty()) return values.given.back();
  return values.fallback.empty() ? std::nullopt : std::optional(values.fallback);
}

bool Arguments::enabled(std::string_view name) const {
  const auto parse = [](const std::string& value) {
    const std::string word = to_lower(value);
    if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
    if (word == "false" || word == "0" || word == "no" || word == "off") return false;
    throw Error(wg::format("'{}' is neither true nor false", value), "Give the option alone, or with =true or =false.");
  };
  return convert(*this, name, parse).value_or(false);
}

std::optional<int64_t> Arguments::integer(std::string_view name, int64_t lowest, int64_t highest) const {
  return convert(*this, name, [&](const std::string& value) {
    const std::optional<int64_t> number = parse_integer(value);
    if (number && *number >= lowest && *number <= highest) return *number;
    throw Error(wg::format("'{}' is not {}", value, number ? "in range" : "a whole number"),
                highest == INT64_MAX ? wg::format("Give a whole number of at least {}.", lowest)
                                     : wg::format("Give a whole number from {} to {}.", lowest, highest));
  });
}

std::optional<double> Arguments::real(std::string_view name) const {
  return convert(*this, name, [](const std::string& value) {
    const std::optional<double> number = parse_real(value);
    if (number && std::isfinite(*number)) return *number;
    throw Error(wg::format("'{}' is not a number", value), "Write it like 0.25 or 1e-3.");
  });
}

std::optional<int64_t> Arguments::duration_ns(std::string_view name) const {
  return convert(*this, name, parse_duration_ns);
}

std::optional<int64_t> Arguments::size_bytes(std::string_view name) const {
  return convert(*this, name, parse_size_bytes);
}

std::optional<double> Arguments::percentage(std::string_view name) const {
  return convert(*this, name, parse_percentage);
}

size_t rows_to_show(const Arguments& arguments) {
  const int64_t top = *arguments.integer("top");
  return top > 0 ? top : INT64_MAX;
}

}  // namespace wg::cli
