#include "trace/json_scanner.hpp"

#include <charconv>
#include <cmath>
#include <memory>

#include "base/text.hpp"

namespace wg::trace {
namespace {

// Bit i is set if an odd number of bits up to i are: given the quotes, these are the bytes inside strings.
uint64_t prefix_parity(uint64_t bits) {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ bits << 32;
}

// The code unit of a "\uXXXX" at the start of `text`.
std::optional<uint32_t> code_unit(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  const char* const end = text.data() + 6;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? std::optional(unit) : std::nullopt;
}

}  // namespace

void JsonScanner::pass_special() {
  if (at_ + 1 >= end_) {
    at_ = end_;
    throw Stuck();
  }
  const bool is_escape = *at_ == '\\' && contains("\"\\/bfnrtu", {at_ + 1, 1});
  saw_flaw_ = saw_flaw_ || !is_escape;
  at_ += is_escape ? 2 : 1;
}

void JsonScanner::leave() {
  int64_t depth = 1;
  uint64_t inside_carry = 0;
  const char* const start = at_;
  for (;; at_ += 64) {
    uint64_t quotes = 0;
    uint64_t opening = 0;
    uint64_t closing = 0;
    uint64_t unusual = 0;
    uint64_t line_ends = 0;
#pragma GCC unroll 4
    for (int shift = 0; shift < 64; shift += kBlock) {
      const Block block = load(at_ + shift);
      quotes |= uint64_t{bits_of(block == '"')} << shift;
      opening |= uint64_t{bits_of((block | 0x20) == '{')} << shift;
      closing |= uint64_t{bits_of((block | 0x20) == '}')} << shift;
      unusual |= uint64_t{bits_of((block == '\\') | (block == 0))} << shift;
      line_ends |= uint64_t{bits_of(block == '\n')} << shift;
    }
    const uint64_t inside = prefix_parity(quotes) ^ inside_carry;
    unusual |= line_ends & inside;
    const uint64_t trusted = unusual == 0 ? UINT64_MAX : (unusual & -unusual) - 1;
    for (uint64_t brackets = (opening | closing) & ~inside & trusted; brackets != 0; brackets &= brackets - 1) {
      const int bit = std::countr_zero(brackets);
      depth += static_cast<int64_t>(opening >> bit & 1) * 2 - 1;
      if (depth == 0) return move_to(at_ + bit + 1);
    }
    if (unusual != 0) break;
    inside_carry = -(inside >> 63);
  }
  at_ = start;
  leave_slowly(1);
}

void JsonScanner::leave_slowly(int64_t depth) {
  while (depth > 0) {
    const char c = peek();
    if (at_end()) throw Stuck();
    if (c == '"') {
      // After a stray quote every string is inside out, and the skip would swallow the events that follow.
      string();
      if (!contains(",:]}", std::string(1, peek()))) throw Stuck();
      continue;
    }
    depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    ++at_;
  }
}

std::string_view unescape_json(std::string_view raw, std::string& scratch) {
  if (raw.find('\\') == std::string_view::npos) return raw;
  constexpr std::string_view kWritten = "\"\\/bfnrt";
  constexpr std::string_view kMeant = "\"\\/\b\f\n\r\t";
  scratch.clear();
  while (!raw.empty()) {
    size_t used = 1;
    if (const std::optional<uint32_t> unit = code_unit(raw)) {
      const uint32_t low = code_unit(raw.substr(6)).value_or(0);
      const bool is_pair = (*unit & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00;
      append_utf8(scratch, is_pair ? 0x10000 + ((*unit & 0x3ff) << 10) + (low & 0x3ff) : *unit);
      used = is_pair ? 12 : 6;
    } else if (raw[0] == '\\' && raw.size() > 1 && contains(kWritten, raw.substr(1, 1))) {
      scratch += kMeant[kWritten.find(raw[1])];
      used = 2;
    } else {
      scratch += raw[0];
    }
    raw.remove_prefix(used);
  }
  return scratch;
}

std::optional<int64_t> thousandths(std::string_view number) {
  constexpr size_t kMostWholeDigits = 16;
  uint64_t value = 0;
  size_t at = 0;
  for (; at < number.size() && is_digit(number[at]); ++at) value = 10 * value + (number[at] - '0');
  const size_t whole_digits = at;
  at += at < number.size() && number[at] == '.' ? 1 : 0;
  for (int place = 0; place < 3; ++place)
    value = 10 * value + (at < number.size() && is_digit(number[at]) ? number[at++] - '0' : 0);
  if (at < number.size() && is_digit(number[at]) && number[at] >= '5') ++value;
  while (at < number.size() && is_digit(number[at])) ++at;
  if (at == number.size() && whole_digits > 0 && whole_digits <= kMostWholeDigits && value <= INT64_MAX) return value;
  // With a sign or an exponent. A long double has the 19 digits that this needs.
  long double real = 0;
  const std::from_chars_result parsed = std::from_chars(number.data(), number.data() + number.size(), real);
  if (parsed.ec != std::errc() || parsed.ptr != std::to_address(number.end()) || !(std::abs(real) < 9e15L))
    return std::nullopt;
  return std::llround(real * 1000);
}

}  // namespace wg::trace
