#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "hlo/arena.hpp"
#include "hlo/fields.hpp"
#include "model/element_type.hpp"

namespace wg::hlo {

// How deep tuples, and computations or instructions written inside one another, may go.
constexpr int kMaxNesting = 200;
constexpr size_t kMaxRank = 64;
// The size of a dimension written `?`.
constexpr int64_t kUnbounded = INT64_MIN;

namespace layout_field {
constexpr uint8_t kMinorToMajor = 1, kTiles = 6, kElementBits = 7, kMemorySpace = 8, kIndexType = 11;
constexpr uint8_t kPointerType = 12, kMetadataPrefix = 15, kTailPadding = 16, kSplits = 17;
}  // namespace layout_field

// Shared between the instructions that have it. Sizes are doubles, so that no product of dimensions overflows.
struct Shape {
  ElementType type = ElementType::kInvalid;
  bool has_layout = true;
  // Also if a member has such a dimension. It counts as empty.
  bool is_unbounded = false;
  // One bit for each dimension.
  uint64_t dynamic = 0;
  std::span<const int64_t> dims;
  std::span<const int64_t> minor_to_major;
  // The rest of the LayoutProto: tiles, element size, memory space.
  Fields layout;
  // Of a tuple; or the one array that a buffer holds.
  std::span<const Shape* const> members;
  // Over all the arrays inside.
  double elements = 0;
  double bytes = 0;
  int64_t dynamic_array_dimensions = 0;

  bool is_tuple() const { return type == ElementType::kTuple; }
  bool is_array() const { return info_of(type).kind != NumberKind::kNone; }
  int64_t rank() const { return std::ssize(dims); }
  // These two throw Error for an index that the shape does not have.
  int64_t dim(int64_t index) const;
  const Shape& member(int64_t index) const;
  // A tuple's first member, or else the shape itself.
  const Shape& first() const { return is_tuple() ? member(0) : *this; }
};

struct ArrayDraft {
  ElementType type = ElementType::kInvalid;
  std::vector<int64_t> dims;
  uint64_t dynamic = 0;
  // Empty means row-major.
  std::vector<int64_t> minor_to_major;
  std::string layout;
  bool has_layout = true;
};

// Throws Error for a negative size, or a layout that is no order of the dimensions.
const Shape* make_array_shape(Arena& arena, ArrayDraft draft);
const Shape* make_tuple_shape(Arena& arena, const std::vector<const Shape*>& members,
                              ElementType type = ElementType::kTuple);

// The same array with a whole byte for each element, however small.
const Shape* unpacked(Arena& arena, const Shape& shape);

// The same types and sizes, whatever the layouts.
bool compatible(const Shape& a, const Shape& b);
bool is_permutation(std::span<const int64_t> order, size_t size);
// Everything but tuples, depth first.
std::vector<const Shape*> leaves_of(const Shape& shape);
// As HLO text writes it.
std::string to_text(const Shape& shape, bool with_layout = false);

const Shape* read_shape(Arena& arena, Fields shape_proto, int depth = 0);
// Write the fields of a ShapeProto and of a LayoutProto.
void write_shape(wire::Writer& out, const Shape& shape);
void write_layout(wire::Writer& out, const Shape& shape);

// "1,2,3".
std::string join_integers(std::span<const int64_t> values, std::string_view separator = ",");

}  // namespace wg::hlo
