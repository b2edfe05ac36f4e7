#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

namespace wg::hlo {

// As `a == b`, without a call to memcmp, which costs more than comparing a name does.
inline bool same_text(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  const auto same_at = [&](size_t offset, size_t width) { return std::memcmp(&a[offset], &b[offset], width) == 0; };
  if (a.size() < 4) return a.empty() || (a[0] == b[0] && a[a.size() / 2] == b[a.size() / 2] && a.back() == b.back());
  if (a.size() < 8) return same_at(0, 4) && same_at(a.size() - 4, 4);
  for (size_t offset = 0; offset + 8 < a.size(); offset += 8) {
    if (!same_at(offset, 8)) return false;
  }
  return same_at(a.size() - 8, 8);
}

// A map from text that outlives it to pointers. The parser looks up several names a line, and std::unordered_map
// would allocate for each one.
template <typename T>
class NameTable {
 public:
  T* find(std::string_view name) const { return slots_[place(name, hash(name))].value; }

  // False, with nothing changed, if the name is taken.
  bool insert(std::string_view name, T* value) {
    const uint32_t code = hash(name);
    Slot& slot = slots_[place(name, code)];
    if (slot.value != nullptr) return false;
    slot = {name.data(), static_cast<uint32_t>(name.size()), code, value};
    if (++size_ * 2 > slots_.size()) grow();
    return true;
  }

  void clear() {
    slots_.assign(kFirstSize, Slot{});
    size_ = 0;
  }

 private:
  struct Slot {
    const char* name = nullptr;
    uint32_t length = 0;
    uint32_t code = 0;
    T* value = nullptr;
  };
  static constexpr size_t kFirstSize = 16;

  static uint32_t hash(std::string_view name) {
    uint64_t state = name.size();
    const auto mix = [&](uint64_t word) { state = (state ^ word ^ state >> 29) * 0x9e3779b97f4a7c15; };
    const auto word_at = [&](size_t offset) {
      uint64_t word = 0;
      std::memcpy(&word, name.data() + offset, sizeof word);
      return word;
    };
    if (name.size() < 8) {
      for (const char c : name) state = state << 8 | static_cast<unsigned char>(c);
    } else {
      for (size_t offset = 0; offset + 8 < name.size(); offset += 8) mix(word_at(offset));
      mix(word_at(name.size() - 8));
    }
    mix(0);
    return static_cast<uint32_t>(state >> 32);
  }

  size_t place(std::string_view name, uint32_t code) const {
    const size_t mask = slots_.size() - 1;
    for (size_t i = code & mask;; i = (i + 1) & mask) {
      const Slot& slot = slots_[i];
      if (slot.value == nullptr || (slot.code == code && same_text({slot.name, slot.length}, name))) return i;
    }
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 4))) {
      if (slot.value != nullptr) slots_[place({slot.name, slot.length}, slot.code)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kFirstSize);
  size_t size_ = 0;
};

}  // namespace wg::hlo
