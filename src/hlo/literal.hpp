#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "hlo/shape.hpp"

// LiteralProto: the values of a constant. Here they are bit patterns, two for a complex number.
namespace wg::hlo {

constexpr uint8_t kLiteralShape = 1;
constexpr uint8_t kLiteralMembers = 10;

// Writes a LiteralProto's shape, from which XLA leaves the element size out.
void write_literal_shape(wire::Writer& out, const Shape& shape);
// Writes the fields of an array's LiteralProto. `values` are in the order of the shape's layout.
void write_array_literal(wire::Writer& out, const Shape& shape, std::span<const uint64_t> values);
// Throws Error unless there is a value for each element.
std::vector<uint64_t> literal_values(const Shape& shape, Fields literal);
std::vector<uint64_t> row_major_values(const Shape& shape, Fields literal);

// For each element in row-major order, its position under the shape's layout.
std::vector<size_t> physical_positions(const Shape& shape);

// An array in row-major order as XLA prints it, without the shape: "{ { 1, 2 }, { 3, 4 } }".
// `line_break` is a space in HLO text, and a newline in XLA's log.
std::string values_text(ElementType type, std::span<const int64_t> dims, std::span<const uint64_t> values,
                        std::string_view line_break = " ");

}  // namespace wg::hlo
