#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace wg::hlo {

// Finds values in a backend_config. One may be JSON, JSON escaped inside JSON, a text proto or an MLIR dictionary; in
// each a key is followed by `:` or `=` and its value, which is all that pricing needs.
class Config {
 public:
  explicit Config(std::string_view text) : text_(text) {}

  // The value of the first `key` at any depth; empty if there is none.
  Config operator[](std::string_view key) const;
  explicit operator bool() const { return !text_.empty(); }

  std::string_view word() const { return text_; }
  std::optional<int64_t> integer() const;
  std::optional<double> real() const;
  std::vector<int64_t> integers() const;

 private:
  std::string_view text_;
};

}  // namespace wg::hlo
