#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace wg {

// Bad usage, bad input or a missing prerequisite. It ends a command with status 2, or costs a suite one row.
// The message says what is wrong in the user's terms; the remedy says what to do about it.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string remedy = {});

  const std::string& remedy() const { return remedy_; }
  // The message, then the remedy on a line of its own.
  std::string describe() const;

 private:
  std::string remedy_;
};

// "NAME:LINE:COLUMN: message", followed by that line of `text` and a caret under byte `offset`.
Error error_at(std::string_view name, std::string_view text, size_t offset, std::string_view message,
               std::string remedy = {});

// The byte offset of a one-based line and column, for libraries that report those.
size_t offset_of(std::string_view text, size_t line, size_t column);

// "action: reason", with the reason and a remedy taken from errno.
Error system_error(std::string_view action);

}  // namespace wg
