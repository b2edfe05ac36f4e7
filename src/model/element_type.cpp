#include "model/element_type.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace wg {
namespace {

using enum ElementType;
using Kind = NumberKind;

constexpr ElementInfo kTypes[] = {
    {kInvalid, "invalid", Kind::kNone, 0},
    {kPred, "pred", Kind::kBoolean, 8},
    {kS8, "s8", Kind::kSigned, 8},
    {kS16, "s16", Kind::kSigned, 16},
    {kS32, "s32", Kind::kSigned, 32},
    {kS64, "s64", Kind::kSigned, 64},
    {kU8, "u8", Kind::kUnsigned, 8},
    {kU16, "u16", Kind::kUnsigned, 16},
    {kU32, "u32", Kind::kUnsigned, 32},
    {kU64, "u64", Kind::kUnsigned, 64},
    {kF16, "f16", Kind::kFloat, 16, 5, 10, 15, Specials::kIeee},
    {kF32, "f32", Kind::kFloat, 32, 8, 23, 127, Specials::kIeee},
    {kF64, "f64", Kind::kFloat, 64, 11, 52, 1023, Specials::kIeee},
    {kTuple, "tuple", Kind::kNone, 0},
    {kOpaque, "opaque", Kind::kNone, 0},
    {kC64, "c64", Kind::kComplex, 64},
    {kBf16, "bf16", Kind::kFloat, 16, 8, 7, 127, Specials::kIeee},
    {kToken, "token", Kind::kNone, 0},
    {kC128, "c128", Kind::kComplex, 128},
    {kF8e5m2, "f8e5m2", Kind::kFloat, 8, 5, 2, 15, Specials::kIeee},
    {kF8e4m3fn, "f8e4m3fn", Kind::kFloat, 8, 4, 3, 7, Specials::kNanOnly},
    {kS4, "s4", Kind::kSigned, 4},
    {kU4, "u4", Kind::kUnsigned, 4},
    {kF8e4m3b11fnuz, "f8e4m3b11fnuz", Kind::kFloat, 8, 4, 3, 11, Specials::kNanForNegativeZero},
    {kF8e5m2fnuz, "f8e5m2fnuz", Kind::kFloat, 8, 5, 2, 16, Specials::kNanForNegativeZero},
    {kF8e4m3fnuz, "f8e4m3fnuz", Kind::kFloat, 8, 4, 3, 8, Specials::kNanForNegativeZero},
    {kS2, "s2", Kind::kSigned, 2},
    {kU2, "u2", Kind::kUnsigned, 2},
    {kF8e4m3, "f8e4m3", Kind::kFloat, 8, 4, 3, 7, Specials::kIeee},
    {kF8e3m4, "f8e3m4", Kind::kFloat, 8, 3, 4, 3, Specials::kIeee},
    {kS1, "s1", Kind::kSigned, 1},
    {kU1, "u1", Kind::kUnsigned, 1},
    {kF4e2m1fn, "f4e2m1fn", Kind::kFloat, 4, 2, 1, 1, Specials::kNone},
    {kF8e8m0fnu, "f8e8m0fnu", Kind::kFloat, 8, 8, 0, 127, Specials::kNanOnly},
    {kBuffer, "buffer", Kind::kNone, 0},
    {kF6e3m2fn, "f6e3m2fn", Kind::kFloat, 6, 3, 2, 3, Specials::kNone},
    {kF6e2m3fn, "f6e2m3fn", Kind::kFloat, 6, 2, 3, 1, Specials::kNone},
};

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

constexpr uint64_t low_bits(int count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

int magnitude_bits(const ElementInfo& info) { return info.exponent_bits + info.mantissa_bits; }

uint64_t largest_finite(const ElementInfo& info) {
  const uint64_t all_set = low_bits(magnitude_bits(info));
  if (info.specials == Specials::kIeee) return all_set - (uint64_t{1} << info.mantissa_bits);
  return info.specials == Specials::kNanOnly ? all_set - 1 : all_set;
}

// f8e8m0fnu is a bare exponent, with no sign, zero or subnormals.
uint64_t encode_power_of_two(const ElementInfo& info, double value) {
  if (!(value > 0) || std::isinf(value)) return low_bits(info.bits);
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::clamp<int64_t>(exponent - (fraction < 0.75 ? 1 : 0) + info.exponent_bias, 0, low_bits(info.bits));
}

// Rounds by integer arithmetic on the double's own bits: inputs of billions of elements pass through here.
uint64_t rounded_magnitude(const ElementInfo& info, double value) {
  const uint64_t source = std::bit_cast<uint64_t>(value) & low_bits(63);
  const int64_t exponent = static_cast<int64_t>(source >> 52) - 1023 + info.exponent_bias;
  const int64_t dropped = 52 - info.mantissa_bits + std::max<int64_t>(0, 1 - exponent);
  if (dropped > 54) return 0;
  const uint64_t significand = (source & low_bits(52)) | uint64_t{1} << 52;
  const uint64_t rounded = (significand + low_bits(dropped - 1) + ((significand >> dropped) & 1)) >> dropped;
  return rounded + (static_cast<uint64_t>(std::max<int64_t>(0, exponent - 1)) << info.mantissa_bits);
}

uint64_t encode_float(const ElementInfo& info, double value) {
  if (info.type == kF64) return std::bit_cast<uint64_t>(value);
  if (info.type == kF32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (info.mantissa_bits == 0) return encode_power_of_two(info, value);
  const uint64_t sign_bit = uint64_t{1} << magnitude_bits(info);
  const uint64_t sign = std::signbit(value) ? sign_bit : 0;
  const uint64_t magnitude = rounded_magnitude(info, value);
  const uint64_t largest = largest_finite(info);
  if (info.specials == Specials::kNanForNegativeZero) {
    return magnitude > largest ? sign_bit : magnitude == 0 ? 0 : sign | magnitude;
  }
  if (magnitude <= largest) return sign | magnitude;
  if (info.specials == Specials::kNone) return std::isnan(value) ? sign ^ sign_bit : sign | largest;
  const bool quiet_nan = info.specials == Specials::kIeee && std::isnan(value);
  return sign | (largest + 1) | (quiet_nan ? uint64_t{1} << (info.mantissa_bits - 1) : 0);
}

double decode_float(const ElementInfo& info, uint64_t bits) {
  if (info.type == kF64) return std::bit_cast<double>(bits);
  if (info.type == kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (info.type == kBf16) return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
  const uint64_t magnitude = bits & low_bits(magnitude_bits(info));
  const double sign = bits == magnitude ? 1 : -1;
  if (info.specials == Specials::kNanForNegativeZero && magnitude == 0 && sign < 0) return kNan;
  if (magnitude > largest_finite(info)) {
    const bool infinite = info.specials == Specials::kIeee && magnitude == largest_finite(info) + 1;
    return sign * (infinite ? std::numeric_limits<double>::infinity() : kNan);
  }
  const auto exponent = static_cast<int>(magnitude >> info.mantissa_bits);
  const bool normal = exponent > 0 || info.mantissa_bits == 0;
  const uint64_t significand = (magnitude & low_bits(info.mantissa_bits)) | uint64_t{normal} << info.mantissa_bits;
  const int64_t scale = (normal ? exponent : 1) - info.exponent_bias - info.mantissa_bits;
  return sign * static_cast<double>(significand) * std::bit_cast<double>((scale + 1023) << 52);
}

uint64_t encode_integer(const ElementInfo& info, double value) {
  const bool is_signed = info.kind == Kind::kSigned;
  const uint64_t highest = low_bits(info.bits - (is_signed ? 1 : 0));
  const double whole = std::isnan(value) ? 0 : std::nearbyint(value);
  if (whole >= static_cast<double>(highest)) return highest;
  if (whole >= 0) return static_cast<uint64_t>(whole);
  if (!is_signed) return 0;
  const double lowest = -static_cast<double>(highest) - 1;
  return static_cast<uint64_t>(static_cast<int64_t>(std::max(whole, lowest))) & low_bits(info.bits);
}

}  // namespace

std::span<const ElementInfo> element_types() { return kTypes; }

const ElementInfo& info_of(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return kTypes[index < std::size(kTypes) ? index : 0];
}

std::optional<ElementType> element_type_named(std::string_view name) {
  for (const ElementInfo& info : element_types().subspan(1)) {
    if (info.name == name) return info.type;
  }
  return std::nullopt;
}

ElementType component_type(ElementType type) { return type == kC64 ? kF32 : type == kC128 ? kF64 : type; }

uint64_t encode_element(ElementType type, double value) {
  const ElementInfo& info = info_of(type);
  if (info.kind == Kind::kFloat) return encode_float(info, value);
  return info.kind == Kind::kBoolean ? uint64_t{value != 0} : encode_integer(info, value);
}

double decode_element(ElementType type, uint64_t bits) {
  const ElementInfo& info = info_of(type);
  bits &= low_bits(info.bits);
  if (info.kind == Kind::kFloat) return decode_float(info, bits);
  if (info.kind != Kind::kSigned) return static_cast<double>(bits);
  const int unused = 64 - info.bits;
  return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
}

// Copies of a constant size compile to one move.
void store_element(ElementType type, double value, void* array, size_t index) {
  const uint64_t bits = encode_element(type, value);
  const size_t size = info_of(type).bytes();
  char* place = static_cast<char*>(array) + index * size;
  if (size == 1) std::memcpy(place, &bits, 1);
  if (size == 2) std::memcpy(place, &bits, 2);
  if (size == 4) std::memcpy(place, &bits, 4);
  if (size == 8) std::memcpy(place, &bits, 8);
}

double load_element(ElementType type, const void* array, size_t index) {
  uint64_t bits = 0;
  const size_t size = info_of(type).bytes();
  const char* place = static_cast<const char*>(array) + index * size;
  if (size == 1) std::memcpy(&bits, place, 1);
  if (size == 2) std::memcpy(&bits, place, 2);
  if (size == 4) std::memcpy(&bits, place, 4);
  if (size == 8) std::memcpy(&bits, place, 8);
  return decode_element(type, bits);
}

}  // namespace wg
