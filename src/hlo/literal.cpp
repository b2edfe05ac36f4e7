#include "hlo/literal.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/format.hpp"

namespace wg::hlo {
namespace {

using enum ElementType;

// LiteralProto has a field for each type.
constexpr std::pair<ElementType, uint8_t> kValueFields[] = {
    {kPred, 2},        {kU8, 3},          {kS32, 4},  {kS64, 5},       {kU32, 6},
    {kU64, 7},         {kF32, 8},         {kF64, 9},  {kF16, 11},      {kC64, 12},
    {kBf16, 13},       {kS8, 15},         {kU16, 16}, {kS16, 17},      {kC128, 18},
    {kF8e5m2, 19},     {kF8e4m3fn, 20},   {kS4, 21},  {kU4, 22},       {kF8e4m3b11fnuz, 23},
    {kF8e5m2fnuz, 24}, {kF8e4m3fnuz, 25}, {kS2, 26},  {kU2, 27},       {kF8e4m3, 28},
    {kF8e3m4, 29},     {kS1, 30},         {kU1, 31},  {kF4e2m1fn, 32}, {kF8e8m0fnu, 33},
    {kF6e3m2fn, 35},   {kF6e2m3fn, 36},
};

uint8_t value_field(const Shape& shape) {
  for (const auto& [type, field] : kValueFields) {
    if (type == shape.type) return field;
  }
  throw Error(wg::format("a constant cannot have the shape {}", to_text(shape)));
}

bool is_varint(ElementType type) {
  return type == kPred || type == kS32 || type == kS64 || type == kU32 || type == kU64;
}

int64_t sign_extend(uint64_t value, int bits) { return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits); }

std::string float_text(ElementType type, uint64_t bits) {
  const double value = decode_element(type, bits);
  if (!std::isfinite(value))
    return wg::format("{}{}", std::signbit(value) ? "-" : "", std::isnan(value) ? "nan" : "inf");
  // XLA would read "-0" back without its sign.
  if (value == 0 && std::signbit(value)) return "-0.0";
  // The digits that always read back as the same value.
  const int all_digits = 2 + static_cast<int>((info_of(type).mantissa_bits + 1) * std::log10(2));
  std::string text = wg::format("{:.{}g}", value, type == kF64 ? 15 : type == kF32 ? 6 : all_digits);
  double read = 0;
  std::from_chars(text.data(), text.data() + text.size(), read);
  return decode_element(type, encode_element(type, read)) == value ? text : wg::format("{:.{}g}", value, all_digits);
}

std::string element_text(ElementType type, const uint64_t* value) {
  const ElementInfo& info = info_of(type);
  switch (info.kind) {
    case NumberKind::kSigned:
      return std::to_string(sign_extend(*value, info.bits));
    case NumberKind::kFloat:
      return float_text(type, *value);
    case NumberKind::kComplex:
      return wg::format("({}, {})", float_text(component_type(type), value[0]),
                        float_text(component_type(type), value[1]));
    default:
      return std::to_string(*value & (~uint64_t{0} >> (64 - info.bits)));
  }
}

struct ArrayPrinter {
  ElementType type;
  std::span<const int64_t> dims;
  const uint64_t* next;
  std::string_view line_break;
  std::string text;

  // `outer` is the position along the axis before.
  void append(size_t axis, int64_t outer) {
    if (axis == dims.size()) {
      text += element_text(type, next);
      next += info_of(type).kind == NumberKind::kComplex ? 2 : 1;
      return;
    }
    const bool is_row = axis + 1 == dims.size();
    const std::string_view inside = dims.size() == 1 || dims[axis] == 0 ? "" : is_row ? " " : line_break;
    text += is_row && axis > 0 && line_break != " " ? "  {" : "{";
    if (!is_row && axis > 0 && dims.size() > 3) text += wg::format(" /*i{}={}*/", axis - 1, outer);
    text += inside;
    for (int64_t i = 0; i < dims[axis]; ++i) {
      if (i > 0) text.append(",").append(is_row ? " " : line_break);
      append(axis + 1, i);
    }
    text.append(inside).append("}");
  }
};

}  // namespace

void write_literal_shape(wire::Writer& out, const Shape& shape) {
  out.message(kLiteralShape, [&] {
    if (!shape.layout.has(layout_field::kElementBits)) return write_shape(out, shape);
    Arena arena;
    write_shape(out, *unpacked(arena, shape));
  });
}

void write_array_literal(wire::Writer& out, const Shape& shape, std::span<const uint64_t> values) {
  constexpr uint8_t kDynamicSizes = 34;
  write_literal_shape(out, shape);
  const size_t width = info_of(component_type(shape.type)).bytes();
  std::string bytes;
  for (const uint64_t value : values) {
    if (is_varint(shape.type)) {
      wire::append_varint(bytes, shape.type == kS32 ? sign_extend(value, 32) : value);
    } else {
      bytes.append(reinterpret_cast<const char*>(&value), width);
    }
  }
  out.bytes(value_field(shape), bytes);
  if (shape.dynamic != 0) out.packed_integers(kDynamicSizes, shape.dims);
}

std::vector<uint64_t> literal_values(const Shape& shape, Fields literal) {
  const size_t width = info_of(component_type(shape.type)).bytes();
  std::vector<uint64_t> values;
  literal.for_each(value_field(shape), [&](const wire::Reader& field) {
    if (is_varint(shape.type)) return field.for_each_integer([&](int64_t value) { values.push_back(value); });
    if (field.type() == wire::Type::kFixed32) return values.push_back(std::bit_cast<uint32_t>(field.real32()));
    if (field.type() == wire::Type::kFixed64) return values.push_back(std::bit_cast<uint64_t>(field.real()));
    for (std::string_view bytes = field.bytes(); bytes.size() >= width; bytes.remove_prefix(width)) {
      std::memcpy(&values.emplace_back(), bytes.data(), width);
    }
  });
  if (values.size() != shape.elements * (info_of(shape.type).kind == NumberKind::kComplex ? 2 : 1)) {
    throw Error(wg::format("a constant of shape {} holds {} values", to_text(shape), values.size()));
  }
  return values;
}

std::vector<size_t> physical_positions(const Shape& shape) {
  if (shape.elements == 0) return {};
  std::vector<size_t> strides(shape.dims.size());
  size_t count = 1;
  for (const int64_t axis : shape.minor_to_major) strides[axis] = std::exchange(count, count * shape.dims[axis]);
  std::vector<size_t> positions = {0};
  positions.reserve(count);
  for (size_t axis = strides.size(); axis-- > 0;) {
    const size_t inner = positions.size();
    for (int64_t step = 1; step < shape.dims[axis]; ++step) {
      for (size_t i = 0; i < inner; ++i) positions.push_back(positions[i] + step * strides[axis]);
    }
  }
  return positions;
}

std::vector<uint64_t> row_major_values(const Shape& shape, Fields literal) {
  const std::vector<uint64_t> stored = literal_values(shape, literal);
  const size_t parts = info_of(shape.type).kind == NumberKind::kComplex ? 2 : 1;
  std::vector<uint64_t> values;
  for (const size_t position : physical_positions(shape)) {
    for (size_t part = 0; part < parts; ++part) values.push_back(stored[position * parts + part]);
  }
  return values;
}

std::string values_text(ElementType type, std::span<const int64_t> dims, std::span<const uint64_t> values,
                        std::string_view line_break) {
  if (type == kPred && dims.empty()) return values[0] != 0 ? "true" : "false";
  ArrayPrinter printer{type, dims, values.data(), line_break};
  printer.append(0, 0);
  return std::move(printer.text);
}

}  // namespace wg::hlo
