#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::hlo {

// Non-zero for a character that can be part of a name; takes one character or a vector of them.
inline auto word_test(auto c) {
  return (((c | ' ') >= 'a') & ((c | ' ') <= 'z')) | ((c >= '-') & (c <= '9') & (c != '/')) | (c == '_');
}

// Cuts HLO text into tokens. The parser says which kind comes next, since `0_1x2_3`, `b01f_01io->b01f` and `1e3` can
// only be told apart by where they stand. Every method first passes white space and comments.
class Lexer {
 public:
  // A zero byte must follow `text`.
  Lexer(std::string_view file, std::string_view text)
      : file_(file), text_(text), at_(text.data()), end_(at_ + text.size()) {}

  // The next character; zero at the end.
  [[gnu::always_inline]] char peek() {
    if (static_cast<unsigned char>(*at_) > '/') return *at_;
    at_ += *at_ == ' ' ? 1 : 0;
    if (static_cast<unsigned char>(*at_) <= ' ' || *at_ == '/') skip_space();
    return *at_;
  }
  // Where the next token starts.
  [[gnu::always_inline]] const char* here() { return peek(), at_; }
  // Where the last token ended.
  const char* position() const { return at_; }
  void move_to(const char* position) { at_ = position; }
  bool at_end() { return here() == end_; }
  // Whether a line `// -----` was passed since the last call.
  bool take_separator() { return std::exchange(passed_separator_, false); }

  [[gnu::always_inline]] bool eat(char c) { return peek() == c && (++at_, true); }
  bool eat(std::string_view punctuation);
  [[gnu::always_inline]] bool eat_word(std::string_view keyword) {
    return peek() == keyword[0] && peek_word() == keyword && (at_ += keyword.size(), true);
  }
  [[gnu::always_inline]] void expect(char c) {
    if (!eat(c)) expected_one_of({&c, 1});
  }

  // Letters, digits, `_`, `-` and `.`; empty if none stands here.
  std::string_view peek_word() {
    const char* start = here();
    return {start, scan(start, [](auto c) { return word_test(c) == 0; })};
  }
  // `what` describes it in the error.
  std::string_view word(std::string_view what) {
    const std::string_view found = peek_word();
    if (found.empty()) expected(what);
    at_ += found.size();
    return found;
  }
  // A word, without the `%` that may precede it.
  std::string_view name(std::string_view what) { return eat('%'), word(what); }
  // A word and the `=` after it.
  std::string_view key() {
    const std::string_view found = word("an attribute");
    expect('=');
    return found;
  }

  int64_t integer();
  // Also takes values above INT64_MAX, as their bits.
  uint64_t integer_bits();
  // Also inf, nan and nan(0x...).
  double real();
  bool boolean();
  // With escapes undone. Valid until the next call.
  std::string_view string();
  // From `{` to its partner, as written.
  std::string_view braces();
  // Passes a value of unknown form.
  void skip_value();

  // open, items between commas, close.
  template <typename Item>
  void list(char open, char close, const Item& item) {
    expect(open);
    while (!eat(close)) {
      item();
      if (!eat(',') && peek() != close) expected_one_of(std::string{',', close});
    }
  }
  std::vector<int64_t> integers(char open = '{', char close = '}');

  Error error(const char* position, std::string_view message, std::string remedy = {}) const;
  Error error(std::string_view token, std::string_view message, std::string remedy = {}) const {
    return error(&token.front(), message, std::move(remedy));
  }
  [[noreturn]] void expected(std::string_view what);

  // Runs `check`, and gives an Error that it throws this position.
  template <typename Check>
  auto located(const auto& position, const Check& check) const {
    try {
      return check();
    } catch (const Error& fault) {
      throw error(position, fault.what(), fault.remedy());
    }
  }

  static bool is_word_character(char c) { return word_test(c) != 0; }

  // The first place from `start` whose character passes `stops`, as the final zero must. `stops` also gets sixteen
  // characters at once: a loop over single ones ends in a mispredicted branch, which costs more than the token.
  template <typename Stops>
  const char* scan(const char* start, const Stops& stops) const {
#ifdef __SSE2__
    using Sixteen = signed char __attribute__((vector_size(16)));
    for (; end_ - start >= 16; start += 16) {
      Sixteen characters;
      std::memcpy(&characters, start, sizeof characters);
      const auto found = static_cast<unsigned>(_mm_movemask_epi8(std::bit_cast<__m128i>(stops(characters))));
      if (found != 0) return start + std::countr_zero(found);
    }
#endif
    while (!stops(static_cast<signed char>(*start))) ++start;
    return start;
  }

 private:
  std::string_view rest() const { return {at_, end_}; }
  [[noreturn]] void expected_one_of(std::string_view characters);
  void skip_space();
  std::string_view quoted();
  void unescape(std::string_view escaped);

  std::string_view file_;
  std::string_view text_;
  const char* at_;
  const char* end_;
  bool passed_separator_ = false;
  std::string unescaped_;
};

}  // namespace wg::hlo
