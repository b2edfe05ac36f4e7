#include "hlo/shape.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"

namespace wg::hlo {
namespace {

constexpr uint8_t kType = 2, kDims = 3, kMembers = 4, kLayout = 5, kIsDynamic = 6;

void collect_leaves(const Shape& shape, std::vector<const Shape*>& leaves) {
  if (!shape.is_tuple()) return leaves.push_back(&shape);
  for (const Shape* member : shape.members) collect_leaves(*member, leaves);
}

ElementType type_numbered(int64_t number) {
  if (number <= 0 || number >= std::ssize(element_types())) {
    throw Error(wg::format("element type {} is newer than this version of warpgauge", number), "Update warpgauge.");
  }
  return static_cast<ElementType>(number);
}

std::string layout_text(const Shape& shape) {
  using namespace layout_field;
  const Fields layout = shape.layout;
  std::string extras;
  const auto add_number = [&](std::string_view letter, uint8_t field, int64_t usual) {
    const int64_t value = layout.integer(field);
    if (value != 0 && value != usual) extras += wg::format("{}({})", letter, value);
  };
  const auto add_type = [&](std::string_view sign, uint8_t field) {
    const int64_t type = layout.integer(field);
    if (type != 0) extras += wg::format("{}({})", sign, info_of(type_numbered(type)).name);
  };
  if (layout.has(kTiles)) extras += 'T';
  for (const Fields tile : layout.messages(kTiles)) {
    std::string_view before = "(";
    for (const int64_t size : tile.integers(1)) {
      extras.append(std::exchange(before, ",")).append(size == kUnbounded ? "*" : std::to_string(size));
    }
    extras += ')';
  }
  add_number("L", kTailPadding, 1);
  add_type("#", kIndexType);
  add_type("*", kPointerType);
  add_number("E", kElementBits, 0);
  add_number("S", kMemorySpace, 0);
  if (layout.has(kSplits)) extras += "SC";
  for (const Fields split : layout.messages(kSplits)) {
    extras += wg::format("({}:{})", split.integer(1), join_integers(split.integers(2)));
  }
  add_number("M", kMetadataPrefix, 0);
  if (shape.dims.empty() && extras.empty()) return {};
  return wg::format("{{{}{}{}}}", join_integers(shape.minor_to_major), extras.empty() ? "" : ":", extras);
}

}  // namespace

int64_t Shape::dim(int64_t index) const {
  if (index < 0 || index >= rank()) throw Error(wg::format("{} has no dimension {}", to_text(*this), index));
  return std::max<int64_t>(dims[index], 0);
}

const Shape& Shape::member(int64_t index) const {
  if (!is_tuple() || index < 0 || index >= std::ssize(members)) {
    throw Error(wg::format("{} has no tuple element {}", to_text(*this), index));
  }
  return *members[index];
}

bool is_permutation(std::span<const int64_t> order, size_t size) {
  if (order.size() != size || size > kMaxRank) return false;
  uint64_t seen = 0;
  return std::ranges::all_of(order, [&](int64_t index) {
    if (index < 0 || index >= std::ssize(order) || (seen >> index & 1) != 0) return false;
    seen |= uint64_t{1} << index;
    return true;
  });
}

const Shape* make_array_shape(Arena& arena, ArrayDraft draft) {
  if (draft.dims.size() > kMaxRank) throw Error(wg::format("an array has more than {} dimensions", kMaxRank));
  if (draft.minor_to_major.empty()) {
    for (int64_t i = std::ssize(draft.dims) - 1; i >= 0; --i) draft.minor_to_major.push_back(i);
  }
  if (!is_permutation(draft.minor_to_major, draft.dims.size())) {
    throw Error(wg::format("the layout {{{}}} does not name each of the array's {} dimensions once",
                           join_integers(draft.minor_to_major), draft.dims.size()));
  }
  Shape shape{.type = draft.type,
              .has_layout = draft.has_layout,
              .dynamic = draft.dynamic,
              .dims = arena.copy(draft.dims),
              .minor_to_major = arena.copy(draft.minor_to_major),
              .layout = arena.copy(draft.layout)};
  shape.elements = shape.is_array() ? 1 : 0;
  for (const int64_t size : shape.dims) {
    if (size < 0 && size != kUnbounded) throw Error(wg::format("a dimension has the size {}", size));
    shape.is_unbounded |= size == kUnbounded;
    shape.elements *= static_cast<double>(std::max<int64_t>(size, 0));
  }
  if (!(shape.elements < 0x1p63)) throw Error("an array has more than 2^63 elements");
  const int64_t packed_bits = shape.layout.integer(layout_field::kElementBits);
  shape.bytes =
      packed_bits > 0 ? std::ceil(shape.elements * packed_bits / 8) : shape.elements * info_of(shape.type).bytes();
  shape.dynamic_array_dimensions = shape.dynamic != 0 ? shape.rank() : 0;
  return arena.make(shape);
}

const Shape* make_tuple_shape(Arena& arena, const std::vector<const Shape*>& members, ElementType type) {
  Shape shape{.type = type, .members = arena.copy(members)};
  for (const Shape* member : members) {
    shape.has_layout &= member->has_layout;
    shape.is_unbounded |= member->is_unbounded;
    shape.elements += member->elements;
    shape.bytes += member->bytes;
    shape.dynamic_array_dimensions += member->dynamic_array_dimensions;
  }
  return arena.make(shape);
}

const Shape* unpacked(Arena& arena, const Shape& shape) {
  ArrayDraft draft{shape.type,
                   {shape.dims.begin(), shape.dims.end()},
                   shape.dynamic,
                   {shape.minor_to_major.begin(), shape.minor_to_major.end()}};
  shape.layout.for_each_encoded([&](const wire::Reader& field, std::string_view encoded) {
    if (field.number() != layout_field::kElementBits) draft.layout += encoded;
  });
  return make_array_shape(arena, std::move(draft));
}

bool compatible(const Shape& a, const Shape& b) {
  if (&a == &b) return true;
  const auto same_size = [](int64_t x, int64_t y) { return x == y || x == kUnbounded || y == kUnbounded; };
  return a.type == b.type && std::ranges::equal(a.dims, b.dims, same_size) &&
         std::ranges::equal(a.members, b.members, [](const Shape* x, const Shape* y) { return compatible(*x, *y); });
}

std::vector<const Shape*> leaves_of(const Shape& shape) {
  std::vector<const Shape*> leaves;
  collect_leaves(shape, leaves);
  return leaves;
}

std::string to_text(const Shape& shape, bool with_layout) {
  if (shape.is_tuple() || shape.type == ElementType::kBuffer) {
    std::string text = shape.is_tuple() ? "(" : "b(";
    std::string_view before;
    for (const Shape* member : shape.members)
      text.append(std::exchange(before, ", ")).append(to_text(*member, with_layout));
    return text + ")";
  }
  std::string text = wg::format("{}[", info_of(shape.type).name);
  for (size_t i = 0; i < shape.dims.size(); ++i) {
    if (i > 0) text += ',';
    const bool is_dynamic = (shape.dynamic >> i & 1) != 0;
    text += shape.dims[i] == kUnbounded ? "?" : wg::format("{}{}", is_dynamic ? "<=" : "", shape.dims[i]);
  }
  return text + "]" + (with_layout && shape.has_layout && shape.is_array() ? layout_text(shape) : "");
}

const Shape* read_shape(Arena& arena, Fields shape_proto, int depth) {
  if (depth > kMaxNesting) throw Error(wg::format("tuples are nested more than {} deep", kMaxNesting));
  const ElementType type = type_numbered(shape_proto.integer(kType));
  if (type == ElementType::kTuple || type == ElementType::kBuffer) {
    std::vector<const Shape*> members;
    for (const Fields member : shape_proto.messages(kMembers)) members.push_back(read_shape(arena, member, depth + 1));
    return make_tuple_shape(arena, members, type);
  }
  ArrayDraft draft{.type = type,
                   .dims = shape_proto.integers(kDims),
                   .minor_to_major = shape_proto.integers({kLayout, layout_field::kMinorToMajor})};
  draft.has_layout = draft.dims.empty() || !draft.minor_to_major.empty();
  const std::vector<int64_t> is_dynamic = shape_proto.integers(kIsDynamic);
  for (size_t i = 0; i < std::min(is_dynamic.size(), kMaxRank); ++i) draft.dynamic |= uint64_t{is_dynamic[i] != 0} << i;
  Fields(shape_proto.text(kLayout)).for_each_encoded([&](const wire::Reader& field, std::string_view encoded) {
    if (field.number() != layout_field::kMinorToMajor) draft.layout += encoded;
  });
  return make_array_shape(arena, std::move(draft));
}

void write_layout(wire::Writer& out, const Shape& shape) {
  out.packed_integers(layout_field::kMinorToMajor, shape.minor_to_major).raw(shape.layout.bytes());
  if (!shape.layout.has(layout_field::kTailPadding)) out.integer(layout_field::kTailPadding, 1);
}

void write_shape(wire::Writer& out, const Shape& shape) {
  out.integer(kType, static_cast<int64_t>(shape.type)).packed_integers(kDims, shape.dims);
  for (const Shape* member : shape.members) out.message(kMembers, [&] { write_shape(out, *member); });
  if (!shape.is_array()) return;
  if (shape.has_layout) out.message(kLayout, [&] { write_layout(out, shape); });
  std::string is_dynamic;
  for (int64_t i = 0; i < shape.rank(); ++i) is_dynamic += static_cast<char>(shape.dynamic >> i & 1);
  if (!is_dynamic.empty()) out.bytes(kIsDynamic, is_dynamic);
}

std::string join_integers(std::span<const int64_t> values, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const int64_t value : values) text.append(std::exchange(before, separator)).append(std::to_string(value));
  return text;
}

}  // namespace wg::hlo
