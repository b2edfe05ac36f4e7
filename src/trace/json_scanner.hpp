#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace wg::trace {

// Walks JSON text without building anything, sixteen bytes at a time. simdjson needs the whole document in memory and
// refuses the invalid JSON that PyTorch writes. The text must be followed by 64 zero bytes, as a Window's is.
class JsonScanner {
 public:
  // The text is not JSON here, or ends here.
  struct Stuck : std::exception {};

  explicit JsonScanner(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  const char* position() const { return at_; }
  void move_to(const char* position) { at_ = position; }
  std::string_view rest() const { return {at_, end_}; }
  bool at_end() const { return at_ >= end_; }
  // Whether it passed over something that JSON forbids, but whose meaning is clear.
  bool saw_flaw() const { return saw_flaw_; }

  // The next character that is not white space; zero at the end.
  char peek() {
    if (!is_blank(*at_)) return *at_;
    if (!is_blank(*++at_)) return *at_;
    for (;; at_ += kBlock) {
      const Block block = load(at_);
      const uint32_t others = bits_of((block - 1) >= ' ');
      if (others != 0) return *(at_ += std::countr_zero(others));
    }
  }

  bool take(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  void expect(char c) {
    if (!take(c)) throw Stuck();
  }

  // With its escapes still in it; see unescape_json().
  std::string_view string() {
    expect('"');
    const char* const start = at_;
    for (;;) {
      const Block block = load(at_);
      const uint32_t special = bits_of((block == '"') | (block == '\\') | (block < ' '));
      if (special == 0) {
        at_ += kBlock;
        continue;
      }
      at_ += std::countr_zero(special);
      if (*at_ == '"') return {start, at_++};
      pass_special();
    }
  }

  // A number, or a word such as null or nan.
  std::string_view word() {
    peek();
    const char* const start = at_;
    for (;; at_ += kBlock) {
      const Block block = load(at_);
      const uint32_t ends = bits_of((block == ',') | ((block | 0x20) == '}') | (block <= '"'));
      if (ends == 0) continue;
      at_ += std::countr_zero(ends);
      saw_flaw_ = saw_flaw_ || at_ == start;
      return {start, at_};
    }
  }

  // A string's content or a word.
  std::string_view scalar() { return peek() == '"' ? string() : word(); }

  // Inside an object: the next key, or nothing once the closing brace is taken.
  std::optional<std::string_view> key() {
    take(',');
    if (take('}')) return std::nullopt;
    const std::string_view name = string();
    expect(':');
    return name;
  }

  void skip_value() {
    if (take('{') || take('[')) return leave();
    scalar();
  }

  // Skips to just past the bracket that closes the current object or array.
  void leave();

 private:
  static constexpr int kBlock = 16;
  using Block = unsigned char __attribute__((vector_size(kBlock)));

  static bool is_blank(char c) { return static_cast<unsigned char>(c - 1) < ' '; }

  static Block load(const char* bytes) {
    Block block;
    std::memcpy(&block, bytes, sizeof block);
    return block;
  }

  // One bit for each byte of a comparison's result.
  static uint32_t bits_of(auto matches) {
#ifdef __SSE2__
    return _mm_movemask_epi8(reinterpret_cast<__m128i>(matches));
#else
    uint64_t halves[2];
    std::memcpy(halves, &matches, sizeof halves);
    const auto gather = [](uint64_t half) {
      return static_cast<uint32_t>((half & 0x8080808080808080) * 0x0002040810204081 >> 56);
    };
    return gather(halves[0]) | gather(halves[1]) << 8;
#endif
  }

  // A backslash or control character inside a string.
  void pass_special();
  void leave_slowly(int64_t depth);

  const char* at_;
  const char* end_;
  bool saw_flaw_ = false;
};

// `raw` itself if it has no escapes; otherwise the result lies in `scratch`. An invalid escape stays as it is.
std::string_view unescape_json(std::string_view raw, std::string& scratch);

// A decimal number times 1000, exactly: a double cannot hold microseconds since 1970 with three decimals.
std::optional<int64_t> thousandths(std::string_view number);

}  // namespace wg::trace
