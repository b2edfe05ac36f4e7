#include "base/units.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace wg {
namespace {

struct Unit {
  std::string_view name;
  double scale;
};

constexpr double kKi = 1024;
constexpr Unit kTimeUnits[] = {
    {"", 1e9},        {"ns", 1},         {"us", 1e3},     {"µs", 1e3},      {"μs", 1e3},       {"ms", 1e6},
    {"s", 1e9},       {"sec", 1e9},      {"second", 1e9}, {"seconds", 1e9}, {"m", 60e9},       {"min", 60e9},
    {"minute", 60e9}, {"minutes", 60e9}, {"h", 3600e9},   {"hour", 3600e9}, {"hours", 3600e9}, {"d", 86400e9}};
constexpr Unit kSizeUnits[] = {{"", 1},       {"b", 1},       {"bytes", 1},    {"k", kKi},      {"ki", kKi},
                               {"kib", kKi},  {"kb", 1e3},    {"m", 0x1p20},   {"mi", 0x1p20},  {"mib", 0x1p20},
                               {"mb", 1e6},   {"g", 0x1p30},  {"gi", 0x1p30},  {"gib", 0x1p30}, {"gb", 1e9},
                               {"t", 0x1p40}, {"ti", 0x1p40}, {"tib", 0x1p40}, {"tb", 1e12}};

// Takes one number with its unit from the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units, bool needs_unit) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || !(value >= 0)) return std::nullopt;
  text = trim(text.substr(end - text.data()));
  const size_t length = std::min(text.find_first_of("0123456789. "), text.size());
  const auto unit = std::ranges::find(units, to_lower(text.substr(0, length)), &Unit::name);
  text = trim(text.substr(length));
  if (unit == units.end() || (length == 0 && (needs_unit || !text.empty()))) return std::nullopt;
  return value * unit->scale;
}

bool fits_integer(double value) { return value < 0x1p63; }

std::string scaled(double value, int digits, std::span<const Unit> ascending, std::string_view suffix = {}) {
  const Unit* unit = &ascending.front();
  // The margin keeps 999.96 from printing as 1000.0 of the smaller unit.
  const double margin = 1 - 0.5 * std::pow(10, -digits);
  for (const Unit& candidate : ascending) {
    if (std::abs(value) >= candidate.scale * margin) unit = &candidate;
  }
  const bool whole = unit->scale == 1 && value == std::floor(value);
  const std::string number = whole ? wg::format("{:.0f}", value) : format_significant(value / unit->scale, digits);
  return std::string(trim(wg::format("{} {}{}", number, unit->name, suffix)));
}

}  // namespace

int64_t parse_duration_ns(std::string_view text) {
  std::string_view rest = trim(text);
  std::optional<double> total = take_quantity(rest, kTimeUnits, false);
  while (total && !rest.empty()) {
    const std::optional<double> part = take_quantity(rest, kTimeUnits, true);
    total = part ? std::optional(*total + *part) : std::nullopt;
  }
  if (!total || !fits_integer(*total)) {
    throw Error(wg::format("'{}' is not a duration", printable(text)), "Write it like 250ms, 90s or 2m.");
  }
  return std::llround(*total);
}

int64_t parse_size_bytes(std::string_view text) {
  std::string_view rest = trim(text);
  const std::optional<double> size = take_quantity(rest, kSizeUnits, false);
  if (!size || !rest.empty() || !fits_integer(*size)) {
    throw Error(wg::format("'{}' is not a size", printable(text)), "Write it like 512M, 8GiB or 1.5 GB.");
  }
  return std::llround(*size);
}

double parse_percentage(std::string_view text) {
  std::string_view number = trim(text);
  if (number.ends_with('%')) number.remove_suffix(1);
  const std::optional<double> percent = parse_real(trim(number));
  if (!percent || !std::isfinite(*percent) || *percent < 0) {
    throw Error(wg::format("'{}' is not a percentage", printable(text)), "Write it like 0.5%.");
  }
  return *percent / 100;
}

std::string format_significant(double value, int digits) {
  if (value == 0 || !std::isfinite(value)) return wg::format("{}", value);
  const double rounded_up = std::abs(value) / (1 - 0.5 * std::pow(10, -digits));
  const int leading = static_cast<int>(std::floor(std::log10(rounded_up))) + 1;
  return wg::format("{:.{}f}", value, std::clamp(digits - leading, 0, 12));
}

std::string format_duration(double ns, int digits) {
  constexpr Unit kUnits[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  return scaled(ns, digits, kUnits);
}

std::string format_bytes(double bytes) {
  constexpr Unit kUnits[] = {{"B", 1}, {"KiB", kKi}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
  return scaled(bytes, 3, kUnits);
}

std::string format_si(double value, std::string_view unit) {
  constexpr Unit kPrefixes[] = {{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15}, {"E", 1e18}};
  return scaled(value, 4, kPrefixes, unit);
}

std::string format_count(int64_t count) {
  std::string digits = std::to_string(count);
  const size_t sign = count < 0 ? 1 : 0;
  for (size_t at = digits.size(); at > sign + 3;) digits.insert(at -= 3, 1, ',');
  return digits;
}

std::string format_percent(double fraction) {
  const bool nearly_whole = fraction > 0.99 && fraction < 0.9995;
  return format_significant(100 * fraction, nearly_whole ? 3 : 2) + "%";
}

}  // namespace wg
