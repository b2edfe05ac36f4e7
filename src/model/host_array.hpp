#pragma once

#include <cstdint>
#include <vector>

#include "model/element_type.hpp"

namespace wg {

// A dense row-major array in host memory, in which a sub-byte element takes a whole byte.
struct HostArray {
  ElementType type = ElementType::kF32;
  std::vector<int64_t> dims;
  std::vector<char> bytes;

  // Real numbers held: two for each complex element.
  size_t components() const { return bytes.empty() ? 0 : bytes.size() / info_of(component_type(type)).bytes(); }
  double component(size_t index) const { return load_element(component_type(type), bytes.data(), index); }
};

}  // namespace wg
