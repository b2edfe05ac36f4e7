#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/input.hpp"

namespace wg::trace {

// A sliding view of an input of any size.
class Window {
 public:
  // Zero bytes follow the view, so that a scanner can stop on them and read in wide steps without testing for the end.
  static constexpr size_t kPadding = 64;

  explicit Window(Input& input);

  // What is buffered from the current position on. It moves at the next fill().
  std::string_view view() const { return {buffer_.data() + begin_, end_ - begin_}; }
  // Makes the view at least `size` bytes long; false if the input ends first.
  bool fill(size_t size) { return end_ - begin_ >= size || read_more(size); }
  // At most the length of the view.
  void advance(size_t size) { begin_ += size; }
  // Any distance; false if the input ends first.
  bool skip(uint64_t size);

  uint64_t position() const { return buffer_position_ + begin_; }
  // Whether the input ended inside a compressed archive.
  bool cut_short() const { return cut_short_; }
  const std::string& name() const { return input_.name(); }

 private:
  bool read_more(size_t size);

  Input& input_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t buffer_position_ = 0;
  bool ended_ = false;
  bool cut_short_ = false;
};

}  // namespace wg::trace
