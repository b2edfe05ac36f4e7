#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace wg::hlo {

// Holds everything that a module points to, and frees it all at once.
class Arena {
 public:
  template <typename T>
  T* make(const T& value) {
    return std::construct_at(allocate<T>(1), value);
  }

  // Without values, unless T gives itself some.
  template <typename T>
  std::span<T> make_array(size_t count) {
    T* items = allocate<T>(count);
    std::uninitialized_default_construct_n(items, count);
    return {items, count};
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
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    const size_t size = (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    if (size > room_) add_block(size);
    room_ -= size;
    return reinterpret_cast<T*>(std::exchange(next_, next_ + size));
  }

  void add_block(size_t least_size);

  static constexpr size_t kAlignment = 8;
  std::vector<std::unique_ptr<char, void (*)(void*)>> blocks_;
  size_t total_size_ = 0;
  char* next_ = nullptr;
  size_t room_ = 0;
};

}  // namespace wg::hlo
