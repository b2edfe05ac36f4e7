#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wg {

// Nothing here depends on the locale.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// Keeps empty pieces: "a,,b" gives three.
std::vector<std::string_view> split(std::string_view text, char separator);
// Splits at runs of white space and gives no empty pieces.
std::vector<std::string_view> split_words(std::string_view text);

template <typename Strings>
std::string join(const Strings& pieces, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& piece : pieces) {
    joined.append(before).append(piece);
    before = separator;
  }
  return joined;
}

// The whole of `text` as a number, or nothing.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

// Matches all of `text`; `*` stands for any run of bytes and `?` for one.
bool glob_match(std::string_view pattern, std::string_view text);

// "Did you mean 'x'?" for the candidate nearest to `word`, or "" if none is near.
std::string did_you_mean(std::string_view word, const std::vector<std::string_view>& candidates);
// did_you_mean(), or else "Choose from: ...".
std::string suggest_choice(std::string_view word, const std::vector<std::string_view>& candidates);

// "1 kernel", "2 kernels". `many` is for irregular plurals.
std::string plural(int64_t count, std::string_view one, std::string_view many = {});

// Bytes in the valid UTF-8 character at the start of `text`, or 0.
size_t utf8_length(std::string_view text);
void append_utf8(std::string& text, uint32_t code_point);
size_t count_characters(std::string_view text);
// With U+FFFD for each invalid byte.
std::string valid_utf8(std::string_view text);

// One line that cannot steer a terminal: control characters and invalid bytes are written as \xNN, a tab as a space.
std::string printable(std::string_view text);
// At most `characters` long, with "..." for what was cut from the end.
std::string shorten(std::string_view text, size_t characters);
// Breaks at spaces into lines of at most `width` characters, each starting with `indent` and ending with a newline.
std::string wrap(std::string_view text, size_t width, std::string_view indent);

}  // namespace wg
