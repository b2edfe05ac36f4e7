#include <algorithm>
#include <bit>
#include <cmath>

#include "base/format.hpp"
#include "hlo/literal.hpp"
#include "hlo/text/value_parser.hpp"

namespace wg::hlo {
namespace {

// A payload written in the text moves to the narrower type's own mantissa.
uint64_t float_bits(ElementType type, double value) {
  const ElementInfo& info = info_of(type);
  const uint64_t bits = encode_element(type, value);
  const uint64_t payload = std::bit_cast<uint64_t>(value) & ((uint64_t{1} << 52) - 1);
  if (!std::isnan(value) || info.specials != Specials::kIeee || payload >> info.mantissa_bits != 0) return bits;
  return bits >> info.mantissa_bits << info.mantissa_bits | payload;
}

}  // namespace

void ValueParser::parse_constant(const Shape& shape, wire::Writer& out) {
  // Until 2019 the shape was repeated before the values.
  const char* start = lexer_.here();
  if (shape.is_tuple() && lexer_.eat('(') && shapes_.at_shape() && lexer_.peek() != '(') {
    shapes_.parse_before_values();
    const bool repeats_shape = lexer_.peek() == ',' || lexer_.peek() == ')';
    lexer_.move_to(start);
    if (repeats_shape) shapes_.parse();
  } else {
    lexer_.move_to(start);
    if (!shape.is_tuple() && *start != '(' && shapes_.at_shape()) shapes_.parse_before_values();
  }
  start = lexer_.here();
  if (lexer_.eat('{') && lexer_.eat("...")) return lexer_.expect('}');
  lexer_.move_to(start);
  if (shape.rank() > 0 && *start != '{') return parse_splat(shape, out);
  out.message(instruction_field::kLiteral, [&] { parse_literal(shape, out); });
}

// XLA takes one value for a whole array, and sets only the first element.
void ValueParser::parse_splat(const Shape& shape, wire::Writer& out) {
  constexpr double kMostElements = 1 << 16;
  std::vector<uint64_t> values;
  parse_values(shape, shape.dims.size(), values);
  if (shape.elements > kMostElements) return;
  values.resize(values.size() * static_cast<size_t>(shape.elements));
  out.message(instruction_field::kLiteral, [&] { write_array_literal(out, shape, values); });
}

// A custom call's literal carries its shapes: (s32[] 1, f32[2]{0} {1, 2}).
const Shape* ValueParser::parse_shaped_literal(wire::Writer& out, int depth) {
  if (lexer_.peek() != '(' || depth == kMaxNesting) {
    const Shape* shape = shapes_.parse_before_values();
    parse_literal(*shape, out);
    return shape;
  }
  std::vector<const Shape*> members;
  lexer_.list('(', ')',
              [&] { out.message(kLiteralMembers, [&] { members.push_back(parse_shaped_literal(out, depth + 1)); }); });
  const Shape* shape = make_tuple_shape(module_.arena, members);
  write_literal_shape(out, *shape);
  return shape;
}

void ValueParser::parse_literal(const Shape& shape, wire::Writer& out) {
  const char* start = lexer_.here();
  if (shape.is_tuple()) {
    write_literal_shape(out, shape);
    lexer_.expect('(');
    for (size_t i = 0; i < shape.members.size(); ++i) {
      if (i > 0) lexer_.expect(',');
      const Shape& member = *shape.members[i];
      if (lexer_.peek() != '(' && shapes_.at_shape()) shapes_.parse_before_values();
      out.message(kLiteralMembers, [&] { parse_literal(member, out); });
    }
    return lexer_.expect(')');
  }
  if (!shape.is_array() || shape.is_unbounded)
    throw lexer_.error(start, wg::format("a constant cannot have the shape {}", to_text(shape)));
  std::vector<uint64_t> values;
  parse_values(shape, 0, values);
  if (!std::ranges::is_sorted(shape.minor_to_major, std::greater())) {
    const std::vector<size_t> positions = physical_positions(shape);
    const std::vector<uint64_t> row_major = values;
    const size_t parts = info_of(shape.type).kind == NumberKind::kComplex ? 2 : 1;
    for (size_t i = 0; i < values.size(); ++i) values[positions[i / parts] * parts + i % parts] = row_major[i];
  }
  write_array_literal(out, shape, values);
}

void ValueParser::parse_values(const Shape& shape, size_t axis, std::vector<uint64_t>& values) {
  if (axis < shape.dims.size()) {
    const char* start = lexer_.here();
    int64_t count = 0;
    lexer_.expect('{');
    for (; !lexer_.eat('}'); ++count) {
      parse_values(shape, axis + 1, values);
      lexer_.eat(',');
    }
    if (count == shape.dims[axis]) return;
    throw lexer_.error(start, wg::format("these braces hold {}, but dimension {} of {} has {}", plural(count, "item"),
                                         axis, to_text(shape), shape.dims[axis]));
  }
  const ElementType part = component_type(shape.type);
  if (part == shape.type) return values.push_back(parse_element(part));
  const bool is_pair = lexer_.eat('(');
  values.push_back(parse_element(part));
  if (is_pair) lexer_.expect(',');
  values.push_back(is_pair ? parse_element(part) : 0);
  if (is_pair) lexer_.expect(')');
}

uint64_t ValueParser::parse_element(ElementType type) {
  const ElementInfo& info = info_of(type);
  const char* start = lexer_.here();
  const auto out_of_range = [&] {
    return lexer_.error(start, wg::format("this value is out of range for {}", info.name));
  };
  if (info.kind == NumberKind::kFloat) {
    double value = lexer_.real();
    // XLA reads this as a whole number, which has no sign at zero.
    if (std::string_view(start, lexer_.position()) == "-0") value = 0;
    const uint64_t bits = float_bits(type, value);
    if (std::isfinite(value) && std::isinf(decode_element(type, bits))) throw out_of_range();
    return bits;
  }
  if (info.kind == NumberKind::kBoolean && is_letter(*start)) return lexer_.boolean() ? 1 : 0;
  const uint64_t value = lexer_.integer_bits();
  if (info.kind == NumberKind::kBoolean) return value != 0 ? 1 : 0;
  if (info.bits == 64) return value;
  const uint64_t mask = (uint64_t{1} << info.bits) - 1;
  const uint64_t offset = info.kind == NumberKind::kSigned ? uint64_t{1} << (info.bits - 1) : 0;
  if (value + offset > mask) throw out_of_range();
  return value & mask;
}

}  // namespace wg::hlo
