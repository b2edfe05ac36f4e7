#pragma once

#include <cstring>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace wg::hlo {

// Holds everything that a module points to, and frees it all at once.
class Arena {
 public:
  template <typename T>
  T* make(const T& value) {
    return std::construct_at(allocate<T>(1), value);
  }

  template <typename T>
  std::span<T> copy(const std::vector<T>& values) {
    if (values.empty()) return {};
    T* copies = allocate<T>(values.size());
    std::uninitialized_copy(values.begin(), values.end(), copies);
    return {copies, values.size()};
  }

  std::string_view copy(std::string_view bytes) {
    if (bytes.empty()) return {};
    return {static_cast<char*>(std::memcpy(allocate<char>(bytes.size()), bytes.data(), bytes.size())), bytes.size()};
  }

 private:
  template <typename T>
  T* allocate(size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    return std::pmr::polymorphic_allocator<T>(&memory_).allocate(count);
  }

  std::pmr::monotonic_buffer_resource memory_{size_t{1} << 14};
};

}  // namespace wg::hlo
