#include "hlo/text/value_printer.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "hlo/devices.hpp"
#include "hlo/literal.hpp"
#include "hlo/text/lexer.hpp"

namespace wg::hlo {
namespace {

using namespace instruction_field;

std::string braced(const std::vector<int64_t>& values) { return wg::format("{{{}}}", join_integers(values)); }

template <typename Items, typename TextOf>
std::string braced(const Items& items, std::string_view separator, const TextOf& text_of) {
  return wg::format("{{{}}}", joined(items, separator, text_of));
}

std::string word_at(std::string_view words, int64_t position) {
  const std::vector<std::string_view> choices = split_words(words);
  return position >= 0 && position < std::ssize(choices) ? std::string(choices[position]) : std::to_string(position);
}

std::string shape_text(Fields shape) {
  Arena arena;
  return to_text(*read_shape(arena, shape), true);
}

// JSON stays readable if the lexer would find its end.
std::string config_text(std::string_view config) {
  std::string text(config);
  if (!text.starts_with('{') || contains(text, "\n")) return quoted_text(config);
  try {
    return Lexer({}, text).braces().size() == text.size() ? text : quoted_text(config);
  } catch (const Error&) {
    return quoted_text(config);
  }
}

std::string iota_text(Fields fields, uint8_t dims_field, uint8_t order_field) {
  const std::vector<int64_t> dims = fields.integers(dims_field);
  return wg::format("<=[{}]", join_integers(dims)) +
         (dims.size() > 1 ? wg::format("T({})", join_integers(fields.integers(order_field))) : "");
}

std::string sharding_text(Fields sharding, bool may_be_tuple = true) {
  using namespace sharding_field;
  constexpr std::string_view kTypes = "replicated maximal tuple other manual unknown unreduced";
  const auto type = static_cast<ShardingType>(sharding.integer(kType));
  if (type == ShardingType::kTuple && may_be_tuple) {
    return braced(sharding.messages(kMembers), ", ", [](Fields member) { return sharding_text(member, false); });
  }
  std::string text = word_at(kTypes, sharding.integer(kType));
  if (type == ShardingType::kMaximal) text += wg::format(" device={}", sharding.integer(kDevices));
  if (type == ShardingType::kTiled) {
    text = wg::format("devices=[{}]", join_integers(sharding.integers(kTileCounts)));
    text += sharding.has(kIotaDims) ? iota_text(sharding, kIotaDims, kIotaOrder)
                                    : join_integers(sharding.integers(kDevices));
  }
  if (sharding.integer(kLastTileReplicates) != 0) text += " last_tile_dim_replicate";
  if (sharding.has(kLastTileTypes)) {
    text += " last_tile_dims=" +
            braced(sharding.integers(kLastTileTypes), ", ", [&](int64_t each) { return word_at(kTypes, each); });
  }
  if (sharding.integer(kIsShardGroup) != 0) {
    text += wg::format(" {} {}", sharding.integer(kShardGroupType) != 0 ? "shard_like" : "shard_as",
                       sharding.integer(kShardGroupId));
  }
  if (sharding.has(sharding_field::kMetadata)) {
    text += " metadata=" + braced(sharding.messages(sharding_field::kMetadata), ", ",
                                  [](Fields each) { return record_text(metadata_attributes(), each, " "); });
  }
  return "{" + text + "}";
}

std::string groups_text(Fields instruction) {
  if (const Fields iota = instruction.text(kIotaDeviceList); !iota.bytes().empty()) {
    return wg::format("[{},{}]{}", iota.integer(1), iota.integer(2), iota_text(iota, 3, 4));
  }
  return braced(instruction.messages({kDeviceList, 1}), ",", [](Fields group) { return braced(group.integers(1)); });
}

std::string window_text(Fields instruction) {
  const std::vector<WindowDimension> window = window_of(instruction);
  std::vector<std::string> parts;
  const auto add = [&](std::string_view key, int64_t WindowDimension::* member, std::optional<int64_t> usual) {
    if (std::ranges::all_of(window, [&](const WindowDimension& each) { return each.*member == usual; })) return;
    parts.push_back(wg::format(
        "{}={}", key, joined(window, "x", [&](const WindowDimension& each) { return std::to_string(each.*member); })));
  };
  add("size", &WindowDimension::size, std::nullopt);
  add("stride", &WindowDimension::stride, 1);
  if (std::ranges::any_of(
          window, [](const WindowDimension& each) { return each.padding_low != 0 || each.padding_high != 0; })) {
    parts.push_back("pad=" + joined(window, "x", [](const WindowDimension& each) {
                      return wg::format("{}_{}", each.padding_low, each.padding_high);
                    }));
  }
  add("lhs_dilate", &WindowDimension::base_dilation, 1);
  add("rhs_dilate", &WindowDimension::window_dilation, 1);
  add("rhs_reversal", &WindowDimension::reversed, 0);
  return "{" + join(parts, " ") + "}";
}

std::string labels_text(Fields instruction, const ConvolutionRole& role) {
  const ConvolutionAxes axes = convolution_axes(instruction, role);
  std::string labels;
  const auto put = [&](int64_t axis, char label) {
    labels.resize(std::max(labels.size(), axis % kMaxRank + 1), '?');
    labels[axis % kMaxRank] = label;
  };
  put(axes.first, role.first_letter);
  put(axes.second, role.second_letter);
  for (size_t i = 0; i < axes.spatial.size(); ++i) put(axes.spatial[i], static_cast<char>('0' + i));
  return labels;
}

std::string alias_text(Fields alias) {
  const std::string_view kind = !alias.has(4) ? "" : alias.integer(4) == 2 ? ", must-alias" : ", may-alias";
  return wg::format("{}: ({}, {}{})", braced(alias.integers(1)), alias.integer(2), braced(alias.integers(3)), kind);
}

// The leaves come in the order of their indices, from which the parentheses follow.
std::string origin_text(Fields origin) {
  if (origin.integer(2) != 0) return "{[synthetic_call]}";
  std::string text;
  std::vector<int64_t> open;
  for (const Fields leaf : origin.messages(1)) {
    const std::vector<int64_t> index = leaf.integers(1);
    if (!text.empty()) {
      const auto shared = static_cast<size_t>(std::ranges::mismatch(open, index).in1 - open.begin());
      text.append(open.size() - std::min(open.size(), shared + 1), ')').append(", ");
      open.resize(shared + 1);
    }
    text.append(index.size() - std::min(index.size(), open.size()), '(');
    const Fields array = leaf.text(2);
    text += "{" + (leaf.has(2) ? quoted_text(array.text(1)) : "") +
            (array.has(2) ? " " + braced(array.integers(2)) : "") + "}";
    open = index;
  }
  return "{" + text.append(open.size(), ')') + "}";
}

std::string composite_text(const Attribute& attribute, Fields fields) {
  const Fields message = attribute.syntax == Syntax::kDeviceGroups ? Fields() : fields.text(attribute.field);
  const auto each = [&](const auto& text_of) { return braced(fields.messages(attribute.field), ", ", text_of); };
  switch (attribute.syntax) {
    case Syntax::kRecord:
      return record_text(attribute.members, message, attribute.name == "tolerance" ? "," : " ");
    case Syntax::kShape:
      return shape_text(message);
    case Syntax::kOperandLayouts:
      return each(shape_text);
    case Syntax::kLiteral:
      return literal_text(message, true);
    case Syntax::kSharding:
      return sharding_text(message);
    case Syntax::kDomain:
      return wg::format("{{kind=\"sharding\", entry={}, exit={}}}", sharding_text(fields.text(kDomainExit)),
                        sharding_text(message));
    case Syntax::kDeviceGroups:
      return groups_text(fields);
    case Syntax::kPairs:
      return each([](Fields pair) { return braced({pair.integer(1), pair.integer(2)}); });
    case Syntax::kWindow:
      return window_text(fields);
    case Syntax::kDimLabels:
      return wg::format("{}_{}->{}", labels_text(fields, kConvolutionInput), labels_text(fields, kConvolutionKernel),
                        labels_text(fields, kConvolutionOutput));
    case Syntax::kSlice:
      return each([](Fields range) {
        return wg::format("[{}:{}{}]", range.integer(1), range.integer(2),
                          range.integer(3) == 1 ? "" : wg::format(":{}", range.integer(3)));
      });
    case Syntax::kPadding:
      return joined(message.messages(1), "x",
                    [](Fields pad) { return wg::format("{}_{}_{}", pad.integer(1), pad.integer(2), pad.integer(3)); });
    case Syntax::kAliases:
      return each(alias_text);
    case Syntax::kDonors:
      return each([](Fields donor) { return wg::format("({}, {})", donor.integer(1), braced(donor.integers(2))); });
    case Syntax::kStringMap:
      return braced(message.messages(1), ",",
                    [](Fields entry) { return wg::format("{}={}", entry.text(1), config_text(entry.text(2))); });
    case Syntax::kStatistics:
      return wg::format(
          "{{visualizing_index={}{}}}", message.integer(1), joined(message.messages(2), "", [](Fields statistic) {
            return wg::format(",{}={}", statistic.text(1),
                              value_text({.syntax = Syntax::kDouble, .field = 2}, statistic).value_or("0"));
          }));
    default:
      return origin_text(message);
  }
}

std::string scalar_text(const Attribute& attribute, Fields fields) {
  const auto word = [&](int64_t position) { return word_at(attribute.words, position); };
  const auto boolean = [](int64_t value) { return value == 1 ? "true" : "false"; };
  std::string text = "0";
  switch (attribute.syntax) {
    case Syntax::kInteger:
      return std::to_string(fields.integer(attribute.field));
    case Syntax::kBool:
    case Syntax::kTriState:
      return boolean(fields.integer(attribute.field));
    case Syntax::kFloat:
      fields.for_each(attribute.field, [&](const wire::Reader& field) { text = wg::format("{}", field.real32()); });
      return text;
    case Syntax::kDouble:
      fields.for_each(attribute.field, [&](const wire::Reader& field) { text = wg::format("{}", field.real()); });
      return text;
    case Syntax::kString:
      return quoted_text(fields.text(attribute.field));
    case Syntax::kConfig:
      return config_text(fields.text(attribute.field));
    case Syntax::kWord:
      return std::string(fields.text(attribute.field));
    case Syntax::kEnum:
      return word(fields.integer(attribute.field));
    case Syntax::kIntegers:
      return braced(fields.integers(attribute.field));
    case Syntax::kBools:
      return braced(fields.integers(attribute.field), ",", boolean);
    case Syntax::kEnums:
      return braced(fields.integers(attribute.field), ",", word);
    case Syntax::kSparsity:
      return wg::format("{}x{}", fields.integer(1), fields.integer(2));
    default:
      return composite_text(attribute, fields);
  }
}

bool says_nothing(const Attribute& attribute, Fields fields) {
  if (attribute.syntax == Syntax::kOperandLayouts) return fields.integer(kConstrainLayout) == 0;
  // A proto leaves out a false `largest`, which the text has to spell out.
  if (attribute.required || attribute.name == "largest") return false;
  if (attribute.syntax == Syntax::kEnums)
    return std::ranges::all_of(fields.integers(attribute.field), [](int64_t value) { return value == 0; });
  if (attribute.name.ends_with("_group_count")) return fields.integer(attribute.field) <= 1;
  if (attribute.syntax == Syntax::kRecord || attribute.syntax == Syntax::kStringMap ||
      attribute.syntax == Syntax::kStatistics) {
    return fields.text(attribute.field).empty();
  }
  return !fields.has(attribute.field);
}

}  // namespace

std::optional<std::string> value_text(const Attribute& attribute, Fields fields) {
  if (attribute.old || attribute.syntax == Syntax::kIgnored || says_nothing(attribute, fields)) return std::nullopt;
  std::string text = scalar_text(attribute, fields);
  const bool is_default =
      text == attribute.fallback || (attribute.name == "result_accuracy" && text == "{mode=default}");
  return is_default && text != "{}" ? std::nullopt : std::optional(std::move(text));
}

std::string record_text(std::span<const Attribute> keys, Fields fields, std::string_view separator) {
  std::vector<std::string> parts;
  for (const Attribute& key : keys) {
    if (const std::optional<std::string> value = value_text(key, fields))
      parts.push_back(wg::format("{}={}", key.name, *value));
  }
  return "{" + join(parts, separator) + "}";
}

std::string literal_text(Fields literal, bool with_shapes, int depth) {
  Arena arena;
  const Shape& shape = *read_shape(arena, literal.text(kLiteralShape), depth);
  if (shape.is_tuple()) {
    return "(" +
           joined(literal.messages(kLiteralMembers), ", ",
                  [&](Fields member) { return literal_text(member, with_shapes, depth + 1); }) +
           ")";
  }
  return (with_shapes ? to_text(shape, true) + " " : "") +
         values_text(shape.type, shape.dims, row_major_values(shape, literal));
}

std::string quoted_text(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c >= ' ' && c <= '~' ? std::string(1, c) : wg::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return quoted + '"';
}

}  // namespace wg::hlo
