#include "hlo/text/lexer.hpp"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "base/format.hpp"

namespace wg::hlo {

void Lexer::skip_space() {
  // Nearly always this is the step to the next instruction.
  if (at_[0] == '\n' && at_[1] == ' ' && at_[2] == ' ') at_ += 3;
  for (;;) {
    while (is_space(*at_)) ++at_;
    if (*at_ != '/') return;
    if (at_[1] == '/') {
      const std::string_view comment = rest().substr(0, rest().find('\n'));
      passed_separator_ |= trim(comment) == "// -----";
      at_ += comment.size();
    } else if (at_[1] == '*') {
      const size_t end = rest().find("*/", 2);
      if (end == std::string_view::npos) throw error(at_, "this comment has no end");
      at_ += end + 2;
    } else {
      return;
    }
  }
}

bool Lexer::eat(std::string_view punctuation) {
  if (peek() != punctuation[0] || !rest().starts_with(punctuation)) return false;
  at_ += punctuation.size();
  return true;
}

uint64_t Lexer::integer_bits() {
  const char* start = here();
  const bool negative = *start == '-';
  const char* end = start + (negative ? 1 : 0);
  if (!is_digit(*end)) expected("a whole number");
  uint64_t value = 0;
  bool overflow = false;
  for (; is_digit(*end); ++end) {
    overflow |= __builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, *end - '0', &value);
  }
  if (overflow || (negative && value > uint64_t{1} << 63)) throw error(start, "this number does not fit in 64 bits");
  at_ = end;
  return negative ? -value : value;
}

int64_t Lexer::integer() {
  const char* start = here();
  const auto value = static_cast<int64_t>(integer_bits());
  if (value < 0 && *start != '-') throw error(start, "this number does not fit in 64 bits");
  return value;
}

double Lexer::real() {
  const char* start = here();
  double value = 0;
  const auto [end, fault] = std::from_chars(start, end_, value);
  if (fault == std::errc::invalid_argument) expected("a number");
  const std::string_view written(start, end);
  at_ = end;
  // Too large becomes infinity and too small zero, as in XLA.
  if (fault == std::errc::result_out_of_range) return std::strtod(std::string(written).c_str(), nullptr);
  if (!std::isnan(value)) return value;
  uint64_t payload = uint64_t{1} << 51;
  if (const size_t open = written.find("(0x"); open != std::string_view::npos) {
    std::from_chars(start + open + 3, end, payload, 16);
    if (payload == 0 || payload >> 52 != 0) throw error(start, "this NaN's payload is out of range");
  }
  return std::bit_cast<double>(uint64_t{*start == '-'} << 63 | uint64_t{0x7ff} << 52 | payload);
}

bool Lexer::boolean() {
  if (eat_word("true")) return true;
  if (!eat_word("false")) expected("true or false");
  return false;
}

std::string_view Lexer::quoted() {
  const char quote = peek();
  if (quote != '"' && quote != '\'') expected("a string in quotes");
  const std::string_view text = rest();
  for (size_t end = text.find(quote, 1); end != std::string_view::npos; end = text.find(quote, end + 1)) {
    const size_t backslashes = end - 1 - text.find_last_not_of('\\', end - 1);
    if (backslashes % 2 != 0) continue;
    at_ += end + 1;
    return text.substr(1, end - 1);
  }
  throw error(at_, "this string has no closing quote");
}

std::string_view Lexer::string() {
  if (peek() == '"') {
    const char* start = at_ + 1;
    const char* end = scan(start, [](auto c) { return (c == '"') | (c == '\\') | (c == 0); });
    if (*end == '"') return at_ = end + 1, std::string_view(start, end);
  }
  unescape(quoted());
  return unescaped_;
}

void Lexer::unescape(std::string_view escaped) {
  constexpr std::string_view kLetters = "abfnrtv\\?'\"";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\?'\"";
  unescaped_.clear();
  const char* const end = escaped.data() + escaped.size();
  for (const char* next = escaped.data(); next < end;) {
    const char* const start = next++;
    if (*start != '\\') {
      unescaped_ += *start;
      continue;
    }
    const auto number = [&](int prefix, int most_digits, int base, uint32_t highest) {
      uint32_t value = 0;
      const auto read = std::from_chars(next + prefix, std::min(end, next + prefix + most_digits), value, base);
      if (read.ec != std::errc() || value > highest) throw error(start, "this is not a valid escape");
      next = read.ptr;
      return value;
    };
    if (const size_t letter = kLetters.find(*next); letter != std::string_view::npos) {
      unescaped_ += kMeanings[letter];
      ++next;
    } else if (*next == 'u' || *next == 'U') {
      append_utf8(unescaped_, number(1, *next == 'u' ? 4 : 8, 16, 0x10ffff));
    } else {
      unescaped_ += static_cast<char>(*next == 'x' || *next == 'X' ? number(1, 2, 16, 0xff) : number(0, 3, 8, 0xff));
    }
  }
}

std::string_view Lexer::braces() {
  const char* start = here();
  expect('{');
  for (int64_t depth = 1; depth > 0;) {
    const char c = *at_;
    if (c == '"') {
      // Strings in a JSON configuration are too short for a library search to pay.
      for (++at_; *at_ != '"' && *at_ != '\0'; ++at_) at_ += *at_ == '\\' && at_[1] != '\0' ? 1 : 0;
    }
    if (*at_ == '\0') throw error(start, "this '{' is never closed");
    depth += (c == '{' ? 1 : 0) - (c == '}' ? 1 : 0);
    ++at_;
  }
  return {start, at_};
}

void Lexer::skip_value() {
  const char* start = here();
  for (int64_t depth = 0;;) {
    const char c = *at_;
    if (c == '"' || c == '\'') {
      quoted();
      continue;
    }
    const bool closes = c == '}' || c == ']' || c == ')';
    if (c == '\0' && depth > 0) throw error(start, "a bracket in this value is never closed");
    if (depth == 0 && (c == '\0' || c == ',' || closes || is_space(c))) break;
    depth += (c == '{' || c == '[' || c == '(' ? 1 : 0) - (closes ? 1 : 0);
    ++at_;
  }
  if (at_ == start) expected("a value");
}

std::vector<int64_t> Lexer::integers(char open, char close) {
  std::vector<int64_t> values;
  list(open, close, [&] { values.push_back(integer()); });
  return values;
}

Error Lexer::error(const char* position, std::string_view message, std::string remedy) const {
  if (remedy.empty()) remedy = "Correct the text there, or dump the module again with --xla_dump_to.";
  return error_at(file_, text_, position - text_.data(), message, std::move(remedy));
}

void Lexer::expected_one_of(std::string_view characters) {
  std::string list;
  for (const char c : characters) list += wg::format("{}'{}'", list.empty() ? "" : " or ", c);
  expected(list);
}

void Lexer::expected(std::string_view what) {
  if (at_end()) {
    const size_t last = text_.find_last_not_of(" \t\n");
    throw error(text_.data() + (last + 1), wg::format("the text ends where {} should come", what),
                "The file looks cut short; copy or dump it again.");
  }
  const std::string_view found =
      peek_word().empty() ? rest().substr(0, std::max<size_t>(utf8_length(rest()), 1)) : peek_word();
  throw error(at_, wg::format("expected {}, not '{}'", what, shorten(printable(found), 40)));
}

}  // namespace wg::hlo
