#include "base/text.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/format.hpp"
#include "base/text_width.hpp"

namespace wg {
namespace {

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Edit distance in which swapping two neighbours is one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> two_back(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], two_back[j - 2] + 1);
    }
    two_back.swap(previous);
    previous.swap(row);
  }
  return previous[b.size()];
}

bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    replaced.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return replaced.append(text);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t at = 0; (at = text.find(separator)) != std::string_view::npos; text.remove_prefix(at + 1)) {
    pieces.push_back(text.substr(0, at));
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  while (!(text = trim(text)).empty()) {
    const size_t length = std::find_if(text.begin(), text.end(), is_space) - text.begin();
    words.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return words;
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole<int64_t>(text); }
std::optional<double> parse_real(std::string_view text) { return parse_whole<double>(text); }

bool glob_match(std::string_view pattern, std::string_view text) {
  size_t p = 0;
  size_t star = std::string_view::npos;
  size_t retry = 0;
  for (size_t t = 0; t < text.size();) {
    if (p < pattern.size() && pattern[p] == '*') {
      star = p++;
      retry = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (star != std::string_view::npos) {
      p = star + 1;
      t = ++retry;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string_view>& candidates) {
  constexpr size_t kLongestWord = 200;
  if (word.size() > kLongestWord) return {};
  const std::string lower = to_lower(word);
  std::string_view best;
  size_t best_distance = 2 + word.size() / 4;
  for (const std::string_view candidate : candidates) {
    const size_t distance = edit_distance(lower, to_lower(candidate));
    if (distance >= best_distance) continue;
    best = candidate;
    best_distance = distance;
  }
  return best.empty() ? "" : wg::format("Did you mean '{}'?", best);
}

std::string suggest_choice(std::string_view word, const std::vector<std::string_view>& candidates) {
  const std::string nearest = did_you_mean(word, candidates);
  return nearest.empty() ? wg::format("Choose from: {}.", join(candidates, ", ")) : nearest;
}

std::string plural(int64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return wg::format("1 {}", one);
  return many.empty() ? wg::format("{} {}s", count, one) : wg::format("{} {}", count, many);
}

size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  const size_t length = first < 0xc2 || first > 0xf4 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  if (length == 0 || text.size() < length) return 0;
  if (!std::all_of(text.begin() + 1, text.begin() + length, is_continuation)) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (first == 0xe0 && second < 0xa0) || (first == 0xf0 && second < 0x90);
  const bool out_of_range = (first == 0xed && second >= 0xa0) || (first == 0xf4 && second >= 0x90);
  return overlong || out_of_range ? 0 : length;
}

void append_utf8(std::string& text, uint32_t code_point) {
  if (code_point > 0x10ffff || (code_point >= 0xd800 && code_point < 0xe000)) code_point = 0xfffd;
  const int tail = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  constexpr uint32_t kLeadBits[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(kLeadBits[tail] | code_point >> (6 * tail));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code_point >> (6 * i)) & 0x3f));
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    valid += length > 0 ? text.substr(0, length) : "\xef\xbf\xbd";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

size_t count_characters(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), is_continuation);
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, length);
    const auto is_in = [&](std::string_view low, std::string_view high) {
      return character >= low && character <= high;
    };
    // C1 controls; then line separators, and the marks that reverse the rest of a line.
    const bool steers =
        is_in("\xc2\x80", "\xc2\x9f") || is_in("\xe2\x80\xa8", "\xe2\x80\xae") || is_in("\xe2\x81\xa6", "\xe2\x81\xa9");
    if (first == '\t') {
      shown += ' ';
    } else if (length == 0 || first < 0x20 || first == 0x7f || steers) {
      shown += wg::format("\\x{:02x}", first);
      length = 1;
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return shown;
}

std::string shorten(std::string_view text, size_t characters) {
  if (display_width(text) <= characters) return std::string(text);
  size_t end = 0;
  for (size_t width = 3; end < text.size();) {
    const size_t length = std::max<size_t>(1, utf8_length(text.substr(end)));
    width += display_width(text.substr(end, length));
    if (width > characters) break;
    end += length;
  }
  return std::string(text.substr(0, end)) + std::string(std::min<size_t>(3, characters), '.');
}

std::string wrap(std::string_view text, size_t width, std::string_view indent) {
  std::string wrapped;
  size_t column = 0;
  for (const std::string_view word : split_words(text)) {
    const size_t length = display_width(word);
    if (column > 0 && column + 1 + length > width) {
      wrapped += '\n';
      column = 0;
    }
    wrapped.append(column == 0 ? indent : " ").append(word);
    column += (column == 0 ? indent.size() : 1) + length;
  }
  return wrapped + '\n';
}

}  // namespace wg
