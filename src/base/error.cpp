#include "base/error.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/text_width.hpp"

namespace wg {
namespace {

// HLO lines run to megabytes; this much on each side of a fault is enough to find it.
constexpr size_t kContextBytes = 60;

std::string remedy_for(int code) {
  switch (code) {
    case ENOENT:
    case ENOTDIR:
      return "Check the path.";
    case EACCES:
    case EPERM:
    case EROFS:
      return "Check its permissions, or choose another place.";
    case ENOSPC:
    case EDQUOT:
      return "Free some space, or choose another place.";
    case EISDIR:
      return "Name a file, not a folder.";
    default:
      return {};
  }
}

}  // namespace

Error::Error(const std::string& message, std::string remedy)
    : std::runtime_error(message), remedy_(std::move(remedy)) {}

std::string Error::describe() const { return remedy_.empty() ? what() : wg::format("{}\n{}", what(), remedy_); }

Error error_at(std::string_view name, std::string_view text, size_t offset, std::string_view message,
               std::string remedy) {
  offset = std::min(offset, text.size());
  const std::string_view before = text.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  const size_t line_end = std::min(text.find('\n', offset), text.size());
  const auto line = 1 + std::count(before.begin(), before.end(), '\n');
  const size_t column = 1 + count_characters(before.substr(line_start));

  const size_t shown_start = offset - std::min(offset - line_start, kContextBytes);
  const size_t shown_end = std::min(line_end, offset + kContextBytes);
  const std::string left = (shown_start > line_start ? "..." : "") + printable(before.substr(shown_start));
  const std::string right = printable(text.substr(offset, shown_end - offset)) + (shown_end < line_end ? "..." : "");
  return Error(wg::format("{}:{}:{}: {}\n  {}{}\n  {}^", name, line, column, message, left, right,
                          std::string(display_width(left), ' ')),
               std::move(remedy));
}

size_t offset_of(std::string_view text, size_t line, size_t column) {
  size_t offset = 0;
  for (; line > 1 && offset < text.size(); ++offset) line -= text[offset] == '\n';
  for (; column > 1 && offset < text.size() && text[offset] != '\n'; --column) {
    offset += std::max<size_t>(1, utf8_length(text.substr(offset)));
  }
  return offset;
}

Error system_error(std::string_view action) {
  const int code = errno;
  return Error(wg::format("{}: {}", action, std::strerror(code)), remedy_for(code));
}

}  // namespace wg
