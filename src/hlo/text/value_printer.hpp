#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "hlo/opcode.hpp"
#include "hlo/shape.hpp"

namespace wg::hlo {

// The value of an attribute in `fields`; nothing if leaving it out says the same.
std::optional<std::string> value_text(const Attribute& attribute, Fields fields);
// {key=value ...}
std::string record_text(std::span<const Attribute> keys, Fields fields, std::string_view separator);
// A LiteralProto's values, in row-major order.
std::string literal_text(Fields literal, bool with_shapes, int depth = 0);
std::string quoted_text(std::string_view text);

// The texts that `text_of` gives for each item, between separators.
template <typename Items, typename TextOf>
std::string joined(const Items& items, std::string_view separator, const TextOf& text_of) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) text.append(std::exchange(before, separator)).append(text_of(item));
  return text;
}

}  // namespace wg::hlo
