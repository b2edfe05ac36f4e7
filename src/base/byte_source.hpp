#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace wg {

// Compressed data that ends early. Everything before the cut has been delivered.
class TruncatedInput : public Error {
  using Error::Error;
};

// A stream of bytes; decoders stack on one another.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // At least one byte, or 0 at the end. Throws Error.
  virtual size_t read(char* buffer, size_t size) = 0;
};

class PeekableSource : public ByteSource {
 public:
  explicit PeekableSource(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  std::string_view peek(size_t size);
  size_t read(char* buffer, size_t size) override;

 private:
  std::unique_ptr<ByteSource> source_;
  std::string ahead_;
  size_t taken_ = 0;
};

std::unique_ptr<ByteSource> memory_source(std::string bytes);
// Both take several archives in a row, as their tools do. `name` is for messages.
std::unique_ptr<ByteSource> gunzip(std::unique_ptr<ByteSource> source, std::string name);
std::unique_ptr<ByteSource> unzstd(std::unique_ptr<ByteSource> source, std::string name);
std::unique_ptr<ByteSource> utf16_to_utf8(std::unique_ptr<ByteSource> source, bool little_endian);

}  // namespace wg
