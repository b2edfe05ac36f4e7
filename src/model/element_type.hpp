#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace wg {

// The values are those of XLA's PrimitiveType.
enum class ElementType : uint8_t {
  kInvalid = 0,
  kPred = 1,
  kS8 = 2,
  kS16 = 3,
  kS32 = 4,
  kS64 = 5,
  kU8 = 6,
  kU16 = 7,
  kU32 = 8,
  kU64 = 9,
  kF16 = 10,
  kF32 = 11,
  kF64 = 12,
  kTuple = 13,
  kOpaque = 14,
  kC64 = 15,
  kBf16 = 16,
  kToken = 17,
  kC128 = 18,
  kF8e5m2 = 19,
  kF8e4m3fn = 20,
  kS4 = 21,
  kU4 = 22,
  kF8e4m3b11fnuz = 23,
  kF8e5m2fnuz = 24,
  kF8e4m3fnuz = 25,
  kS2 = 26,
  kU2 = 27,
  kF8e4m3 = 28,
  kF8e3m4 = 29,
  kS1 = 30,
  kU1 = 31,
  kF4e2m1fn = 32,
  kF8e8m0fnu = 33,
  kBuffer = 34,
  kF6e3m2fn = 35,
  kF6e2m3fn = 36,
};

enum class NumberKind : uint8_t { kNone, kBoolean, kSigned, kUnsigned, kFloat, kComplex };

// How a floating-point type spends its last bit patterns.
enum class Specials : uint8_t {
  kIeee,
  // No infinity; NaN has every exponent and mantissa bit set.
  kNanOnly,
  // No infinity and no negative zero, whose pattern is NaN.
  kNanForNegativeZero,
  kNone,
};

struct ElementInfo {
  ElementType type;
  // As HLO text spells it.
  std::string_view name;
  NumberKind kind;
  int bits;
  int exponent_bits;
  int mantissa_bits;
  int exponent_bias;
  Specials specials;

  // One element in host memory, where a sub-byte type takes a whole byte.
  size_t bytes() const { return (bits + 7) / 8; }
};

// Indexed by the type's value.
std::span<const ElementInfo> element_types();
const ElementInfo& info_of(ElementType type);
std::optional<ElementType> element_type_named(std::string_view name);
// The type of a complex number's two parts; any other type itself.
ElementType component_type(ElementType type);

// The bits of the value of a real type nearest to `value`, ties to even. Integers saturate. A float that is too large
// becomes infinity, or NaN in a type without one, or the largest value in a type with neither.
uint64_t encode_element(ElementType type, double value);
double decode_element(ElementType type, uint64_t bits);

// The same for element `index` of an array in host memory.
void store_element(ElementType type, double value, void* array, size_t index);
double load_element(ElementType type, const void* array, size_t index);

}  // namespace wg
