#include "hlo/cost/config.hpp"

#include "base/text.hpp"

namespace wg::hlo {
namespace {

bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

// Passes white space and quotes, which MLIR escapes as \22.
std::string_view skip_padding(std::string_view text) {
  while (!text.empty() && (is_space(text[0]) || text[0] == '"' || text[0] == '\\')) {
    text.remove_prefix(text.starts_with("\\22") ? 3 : 1);
  }
  return text;
}

std::string_view first_value(std::string_view text) {
  if (!text.starts_with('{') && !text.starts_with('[')) return text.substr(0, text.find_first_of(" \n\"\\,}]"));
  int64_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    depth += (text[i] == '{' || text[i] == '[' ? 1 : 0) - (text[i] == '}' || text[i] == ']' ? 1 : 0);
    if (depth == 0) return text.substr(0, i + 1);
  }
  return {};
}

}  // namespace

Config Config::operator[](std::string_view key) const {
  for (size_t at = text_.find(key); at != std::string_view::npos; at = text_.find(key, at + 1)) {
    if (at > 0 && is_name_character(text_[at - 1]) && !text_.substr(0, at).ends_with("\\22")) continue;
    const std::string_view rest = skip_padding(text_.substr(at + key.size()));
    if (rest.starts_with('{')) return Config(first_value(rest));
    if (rest.starts_with(':') || rest.starts_with('=')) return Config(first_value(skip_padding(rest.substr(1))));
  }
  return Config({});
}

std::optional<int64_t> Config::integer() const { return parse_integer(text_); }

std::optional<double> Config::real() const { return parse_real(text_); }

std::vector<int64_t> Config::integers() const {
  std::vector<int64_t> values;
  for (const std::string_view item : split(text_.substr(text_.starts_with('[') ? 1 : 0), ',')) {
    if (const std::optional<int64_t> value = parse_integer(first_value(skip_padding(item)))) values.push_back(*value);
  }
  return values;
}

}  // namespace wg::hlo
