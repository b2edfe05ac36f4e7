#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "hlo/arena.hpp"
#include "hlo/same_text.hpp"

namespace wg::hlo {

template <typename Word>
Word bits_at(std::string_view text, size_t offset) {
  Word word{};
  std::memcpy(&word, text.data() + offset, sizeof word);
  return word;
}

// Text with its hash.
struct NameKey {
  [[gnu::always_inline]] NameKey(std::string_view name) : text(name) {  // NOLINT(google-explicit-constructor)
    uint64_t state = name.size();
    const auto mix = [&](uint64_t word) { state = (state ^ word ^ state >> 29) * 0x9e3779b97f4a7c15; };
    if (name.size() >= 8) {
      for (size_t offset = 0; offset + 8 < name.size(); offset += 8) mix(bits_at<uint64_t>(name, offset));
      mix(bits_at<uint64_t>(name, name.size() - 8));
    } else if (name.size() >= 4) {
      mix(uint64_t{bits_at<uint32_t>(name, name.size() - 4)} << 32 | bits_at<uint32_t>(name, 0));
    } else {
      for (const char c : name) state = state << 8 | static_cast<unsigned char>(c);
    }
    mix(0);
    code = static_cast<uint32_t>(state >> 32);
  }

  std::string_view text;
  uint32_t code;
};

// A map from text that outlives it to pointers. The parser looks up several names a line, and std::unordered_map
// would allocate for each one. The slots, which are read at random, are small so that they stay in the cache. The
// memory is an arena's, whose huge pages spare a large table a fault every 4 KiB.
template <typename T>
class NameTable {
 public:
  explicit NameTable(Arena& arena) : arena_(&arena) { resize(kFirstSize); }

  [[gnu::always_inline]] T* find(NameKey key) const { return entries_[slots_[place(key)].entry].value; }

  // For a key that will soon be looked up.
  void prefetch(NameKey key) const { __builtin_prefetch(&slots_[key.code & mask_]); }

  // False, with nothing changed, if the name is taken.
  [[gnu::always_inline]] bool insert(NameKey key, T* value) {
    Slot& slot = slots_[place(key)];
    if (slot.entry != 0) return false;
    slot = {key.code, ++size_};
    entries_[size_] = {key.text.data(), static_cast<uint32_t>(key.text.size()), key.code, value};
    if (size_ == mask_ / 2) resize(4 * (size_t{mask_} + 1));
    return true;
  }

  void clear() {
    size_ = 0;
    mask_ = kFirstSize - 1;
    std::fill_n(slots_.begin(), kFirstSize, Slot{});
  }

 private:
  struct Slot {
    uint32_t code;
    uint32_t entry;
  };
  struct Entry {
    const char* name;
    uint32_t length;
    uint32_t code;
    T* value;
  };
  static constexpr size_t kFirstSize = 16;

  [[gnu::always_inline]] size_t place(NameKey key) const {
    for (size_t i = key.code & mask_;; i = (i + 1) & mask_) {
      if (slots_[i].entry == 0) return i;
      const Entry& entry = entries_[slots_[i].entry];
      if (slots_[i].code == key.code && same_text({entry.name, entry.length}, key.text)) return i;
    }
  }

  [[gnu::noinline]] void resize(size_t slots) {
    if (slots > slots_.size()) {
      slots_ = arena_->make_array<Slot>(slots);
      Entry* entries = arena_->make_array<Entry>(slots / 2).data();
      if (size_ > 0) std::copy_n(entries_ + 1, size_, entries + 1);
      entries_ = entries;
      entries_[0] = {};
    }
    std::fill_n(slots_.begin(), slots, Slot{});
    mask_ = static_cast<uint32_t>(slots - 1);
    for (uint32_t entry = 1; entry <= size_; ++entry) {
      size_t i = entries_[entry].code & mask_;
      while (slots_[i].entry != 0) i = (i + 1) & mask_;
      slots_[i] = {entries_[entry].code, entry};
    }
  }

  Arena* arena_;
  // Those up to `mask_` are in use.
  std::span<Slot> slots_;
  // From 1; the first is what an empty slot points to.
  Entry* entries_ = nullptr;
  uint32_t mask_ = 0;
  uint32_t size_ = 0;
};

}  // namespace wg::hlo
