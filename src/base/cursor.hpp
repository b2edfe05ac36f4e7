#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace wg {

// Like starts_with(), in a form that compiles to a few comparisons of words where `start` is a literal.
[[gnu::always_inline]] inline bool starts_with_literal(std::string_view text, std::string_view start) {
  return text.size() >= start.size() && std::memcmp(text.data(), start.data(), start.size()) == 0;
}

// Reads a line from left to right. A call that does not match takes nothing, so calls chain with &&.
struct Cursor {
  std::string_view rest;

  bool take(char expected) { return rest.starts_with(expected) && skip(1); }
  [[gnu::always_inline]] bool take(std::string_view expected) {
    return starts_with_literal(rest, expected) && skip(expected.size());
  }
  [[gnu::always_inline]] bool take_one_of(std::string_view choices) {
    for (const char choice : choices) {
      if (take(choice)) return true;
    }
    return false;
  }

  // In `shape`, '0' stands for any digit: "00:00:00".
  [[gnu::always_inline]] bool take_shape(std::string_view shape) {
    if (rest.size() < shape.size()) return false;
#pragma GCC unroll 24
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == '0' ? !is_digit(rest[i]) : shape[i] != rest[i]) return false;
    }
    return skip(shape.size());
  }

  template <typename Predicate>
  std::string_view take_while(Predicate accepts) {
    size_t length = 0;
    while (length < rest.size() && accepts(rest[length])) ++length;
    return take_bytes(length);
  }

  // These two return how many bytes they took.
  size_t take_digits() {
    return take_while([](char c) { return is_digit(c); }).size();
  }
  size_t take_blanks() {
    return take_while([](char c) { return c == ' ' || c == '\t'; }).size();
  }

  std::optional<int64_t> take_number() {
    constexpr size_t kMostDigits = 18;
    size_t length = 0;
    int64_t number = 0;
    for (; length < rest.size() && is_digit(rest[length]); ++length) {
      if (length == kMostDigits) return std::nullopt;
      number = number * 10 + (rest[length] - '0');
    }
    skip(length);
    return length > 0 ? std::optional(number) : std::nullopt;
  }

  // What precedes `end`, which is taken too.
  std::optional<std::string_view> take_through(char end) {
    const size_t length = rest.find(end);
    if (length == std::string_view::npos) return std::nullopt;
    return take_bytes(length + 1).substr(0, length);
  }

  std::string_view take_bytes(size_t count) {
    const std::string_view taken = rest.substr(0, count);
    skip(count);
    return taken;
  }

  // Always true.
  bool skip(size_t count) {
    rest.remove_prefix(count);
    return true;
  }
};

}  // namespace wg
