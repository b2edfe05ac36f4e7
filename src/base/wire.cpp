#include "base/wire.hpp"

namespace wg::wire {

void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

void Writer::tag(uint32_t number, Type type) { append_varint(data_, uint64_t{number} << 3 | static_cast<int>(type)); }

Writer& Writer::integer(uint32_t number, int64_t value) {
  tag(number, Type::kVarint);
  append_varint(data_, static_cast<uint64_t>(value));
  return *this;
}

Writer& Writer::real(uint32_t number, double value) {
  tag(number, Type::kFixed64);
  return raw({reinterpret_cast<const char*>(&value), sizeof value});
}

Writer& Writer::real32(uint32_t number, float value) {
  tag(number, Type::kFixed32);
  return raw({reinterpret_cast<const char*>(&value), sizeof value});
}

Writer& Writer::bytes(uint32_t number, std::string_view value) {
  tag(number, Type::kBytes);
  append_varint(data_, value.size());
  return raw(value);
}

Writer& Writer::raw(std::string_view fields) {
  data_ += fields;
  return *this;
}

// Most messages are under 128 bytes, so one byte is kept for the length and longer ones are moved.
size_t Writer::open_nested(uint32_t number) {
  tag(number, Type::kBytes);
  data_ += '\0';
  return data_.size();
}

Writer& Writer::close_nested(size_t start) {
  if (data_.size() - start < 0x80) {
    data_[start - 1] = static_cast<char>(data_.size() - start);
    return *this;
  }
  std::string length;
  append_varint(length, data_.size() - start);
  data_.replace(start - 1, 1, length);
  return *this;
}

}  // namespace wg::wire
