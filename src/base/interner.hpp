#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/hash.hpp"

namespace wg {

// Keeps each distinct value once and numbers them from 0, which is always the default value.
// `Value` is std::string, or a struct without padding, which is compared by its bytes.
template <typename Value>
class Interner {
  static constexpr bool kIsText = std::is_same_v<Value, std::string>;
  static_assert(kIsText || std::has_unique_object_representations_v<Value>);
  using Key = std::conditional_t<kIsText, std::string_view, Value>;

 public:
  Interner() { add(Key{}); }

  uint32_t add(const Key& key) {
    const std::string_view bytes = bytes_of(key);
    const auto hash = static_cast<uint32_t>(hash64(bytes));
    size_t at = hash & (slots_.size() - 1);
    for (; slots_[at].id != kFree; at = (at + 1) & (slots_.size() - 1)) {
      if (slots_[at].hash == hash && bytes_of(values_[slots_[at].id]) == bytes) return slots_[at].id;
    }
    const auto id = static_cast<uint32_t>(values_.size());
    values_.emplace_back(key);
    slots_[at] = {hash, id};
    if (2 * values_.size() > slots_.size()) grow();
    return id;
  }

  // A string stays where it is for the life of the table; a struct may move at the next add().
  const Value& operator[](uint32_t id) const { return values_[id]; }
  uint32_t size() const { return static_cast<uint32_t>(values_.size()); }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;
  struct Slot {
    uint32_t hash = 0;
    uint32_t id = kFree;
  };

  static std::string_view bytes_of(const Key& key) {
    if constexpr (kIsText) {
      return key;
    } else {
      return {reinterpret_cast<const char*>(&key), sizeof key};
    }
  }

  void grow() {
    std::vector<Slot> grown(2 * slots_.size());
    for (const Slot& slot : slots_) {
      if (slot.id == kFree) continue;
      size_t at = slot.hash & (grown.size() - 1);
      while (grown[at].id != kFree) at = (at + 1) & (grown.size() - 1);
      grown[at] = slot;
    }
    slots_ = std::move(grown);
  }

  std::conditional_t<kIsText, std::deque<Value>, std::vector<Value>> values_;
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace wg
