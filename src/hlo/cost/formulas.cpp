#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "hlo/cost/rules.hpp"

namespace wg::hlo {
namespace {

using Wide = __int128;

// Far above any real window; it bounds the loop below.
constexpr int64_t kLongestWindow = int64_t{1} << 27;

Wide floor_divide(Wide a, Wide b) { return a / b - (a % b < 0 ? 1 : 0); }

// The x in [0, modulus) with a * x = 1 (mod modulus); a and modulus share no factor.
Wide modular_inverse(Wide a, Wide modulus) {
  Wide x = 0;
  for (Wide next_x = 1, rest = modulus, next_rest = a % modulus; next_rest != 0;) {
    const Wide quotient = rest / next_rest;
    x = std::exchange(next_x, x - quotient * next_x);
    rest = std::exchange(next_rest, rest - quotient * next_rest);
  }
  return (x % modulus + modulus) % modulus;
}

// The pairs (output position o, kernel position k) for which o * stride - padding + k * dilation is the place of an
// input element. For each k the o form an arithmetic series, so the outputs need no loop.
double count_taps(const WindowDimension& window, int64_t input, int64_t kernel, int64_t output) {
  if (window.stride < 1 || window.base_dilation < 1 || window.window_dilation < 1 || kernel > kLongestWindow) {
    throw Error("its window has a stride or dilation below 1, or is too long");
  }
  const Wide common = std::gcd(window.stride, window.base_dilation);
  const Wide period = window.base_dilation / common;
  const Wide inverse = modular_inverse(window.stride / common, period);
  const Wide last_place = Wide{input - 1} * window.base_dilation;
  double taps = 0;
  for (int64_t k = 0; k < kernel; ++k) {
    const Wide shift = window.padding_low - Wide{k} * window.window_dilation;
    if (shift % common != 0) continue;
    const Wide residue = shift / common % period * inverse % period;
    const Wide first = std::max<Wide>(0, -floor_divide(-shift, window.stride));
    const Wide last = std::min<Wide>(output - 1, floor_divide(last_place + shift, window.stride));
    if (first <= last)
      taps += static_cast<double>(floor_divide(last - residue, period) - floor_divide(first - 1 - residue, period));
  }
  return taps;
}

}  // namespace

double dot_flops(const Shape& lhs, const Shape& result, std::span<const int64_t> lhs_contracting) {
  double flops = 2 * result.elements;
  for (const int64_t axis : lhs_contracting) flops *= static_cast<double>(lhs.dim(axis));
  return flops;
}

double convolution_flops(Fields fields, const Shape& input, const Shape& kernel, const Shape& output) {
  const ConvolutionAxes input_axes = convolution_axes(fields, kConvolutionInput);
  const ConvolutionAxes kernel_axes = convolution_axes(fields, kConvolutionKernel);
  const ConvolutionAxes output_axes = convolution_axes(fields, kConvolutionOutput);
  const std::vector<WindowDimension> window = window_of(fields);
  if (window.size() > std::min({input_axes.spatial.size(), kernel_axes.spatial.size(), output_axes.spatial.size()})) {
    throw Error("its window has more dimensions than its dim_labels");
  }
  const int64_t batch =
      input.dim(input_axes.first) / std::max<int64_t>(fields.integer(instruction_field::kBatchGroupCount), 1);
  const int64_t features =
      input.dim(input_axes.second) / std::max<int64_t>(fields.integer(instruction_field::kFeatureGroupCount), 1);
  double flops = 2.0 * batch * features * output.dim(output_axes.second);
  for (size_t i = 0; i < window.size(); ++i) {
    flops *= count_taps(window[i], input.dim(input_axes.spatial[i]), kernel.dim(kernel_axes.spatial[i]),
                        output.dim(output_axes.spatial[i]));
  }
  return flops;
}

double window_elements(const Instruction& instruction) {
  double elements = 1;
  for (const WindowDimension& dimension : window_of(instruction.fields))
    elements *= static_cast<double>(dimension.size);
  return elements;
}

Users::Users(const Computation& computation) : computation_(computation), users_(computation.instructions.size()) {
  for (const Instruction* user : computation.instructions) {
    for (const Instruction* operand : user->operands) {
      std::vector<const Instruction*>& users = users_[computation.position(*operand)];
      if (users.empty() || users.back() != user) users.push_back(user);
    }
  }
}

std::vector<const Instruction*> Users::leaf_readers(const Instruction& parameter) const {
  std::vector<const Instruction*> readers;
  add_leaf_readers(*parameter.shape, parameter, readers);
  return readers;
}

void Users::add_leaf_readers(const Shape& shape, const Instruction& reader,
                             std::vector<const Instruction*>& readers) const {
  if (!shape.is_tuple()) return readers.push_back(&reader);
  for (int64_t i = 0; i < std::ssize(shape.members); ++i) {
    const auto taker = std::ranges::find_if(of(reader), [&](const Instruction* user) {
      return user->opcode == Opcode::kGetTupleElement && user->fields.integer(instruction_field::kTupleIndex) == i;
    });
    add_leaf_readers(*shape.members[i], taker != of(reader).end() ? **taker : reader, readers);
  }
}

}  // namespace wg::hlo
