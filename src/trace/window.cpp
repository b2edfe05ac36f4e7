#include "trace/window.hpp"

#include <algorithm>
#include <cstring>

#include "base/format.hpp"
#include "base/units.hpp"

namespace wg::trace {
namespace {

// Small enough to stay in the L2 cache between the read and the scan.
constexpr size_t kChunkBytes = size_t{1} << 18;
constexpr size_t kLargestRecordBytes = size_t{1} << 28;

}  // namespace

Window::Window(Input& input) : input_(input), buffer_(kChunkBytes + kPadding) {}

bool Window::read_more(size_t size) {
  if (ended_) return false;
  if (size > kLargestRecordBytes) {
    throw Error(
        wg::format("{} has a record of more than {} at byte {}", name(), format_bytes(kLargestRecordBytes), position()),
        "Check that it is the right file, and that it is not damaged.");
  }
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  buffer_position_ += begin_;
  end_ -= std::exchange(begin_, 0);
  while (end_ < size && !ended_) {
    // Grows with the data that arrives, not with a length that a damaged file claims.
    if (end_ + kPadding == buffer_.size()) buffer_.resize(2 * end_ + kPadding);
    try {
      const size_t count = input_.read(buffer_.data() + end_, buffer_.size() - kPadding - end_);
      end_ += count;
      ended_ = count == 0;
    } catch (const TruncatedInput&) {
      ended_ = cut_short_ = true;
    }
  }
  std::memset(buffer_.data() + end_, 0, kPadding);
  return end_ >= size;
}

bool Window::skip(uint64_t size) {
  while (size > 0 && fill(1)) {
    const size_t step = std::min<uint64_t>(size, end_ - begin_);
    advance(step);
    size -= step;
  }
  return size == 0;
}

}  // namespace wg::trace
