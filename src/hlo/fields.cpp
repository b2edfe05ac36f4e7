#include "hlo/fields.hpp"

namespace wg::hlo {

bool Fields::has(FieldPath path) const {
  bool found = false;
  for_each(path, [&](const wire::Reader&) { found = true; });
  return found;
}

int64_t Fields::integer(FieldPath path, int64_t absent) const {
  int64_t value = absent;
  for_each(path, [&](const wire::Reader& field) { field.for_each_integer([&](int64_t last) { value = last; }); });
  return value;
}

std::string_view Fields::text(FieldPath path) const {
  std::string_view value;
  for_each(path, [&](const wire::Reader& field) { value = field.bytes(); });
  return value;
}

std::vector<int64_t> Fields::integers(FieldPath path) const {
  std::vector<int64_t> values;
  for_each(path, [&](const wire::Reader& field) { field.for_each_integer([&](int64_t v) { values.push_back(v); }); });
  return values;
}

std::vector<Fields> Fields::messages(FieldPath path) const {
  std::vector<Fields> values;
  for_each(path, [&](const wire::Reader& field) { values.emplace_back(field.bytes()); });
  return values;
}

std::vector<WindowDimension> window_of(Fields instruction) {
  std::vector<WindowDimension> window;
  for (const Fields encoded : instruction.messages({instruction_field::kWindow, 1})) {
    WindowDimension& dimension = window.emplace_back();
    for (size_t i = 0; i < kWindowMembers.size(); ++i) {
      dimension.*kWindowMembers[i] = encoded.integer(static_cast<uint8_t>(i + 1));
    }
  }
  return window;
}

ConvolutionAxes convolution_axes(Fields instruction, const ConvolutionRole& role) {
  const Fields numbers = instruction.text(instruction_field::kConvolutionDimensions);
  return {numbers.integer(role.first), numbers.integer(role.second), numbers.integers(role.spatial)};
}

}  // namespace wg::hlo
