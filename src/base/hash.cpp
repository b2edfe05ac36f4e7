#include "base/hash.hpp"

#define XXH_INLINE_ALL
#include <fcntl.h>
#include <xxhash.h>

#include "base/error.hpp"
#include "base/format.hpp"

namespace wg {
namespace {

std::string to_hex(XXH128_hash_t hash) { return wg::format("{:016x}{:016x}", hash.high64, hash.low64); }

}  // namespace

uint64_t hash64(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string content_hash(std::string_view bytes) { return to_hex(XXH3_128bits(bytes.data(), bytes.size())); }

std::string file_hash(const Path& path) {
  const Descriptor file = open_file(path, O_RDONLY);
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  std::string buffer(1 << 18, '\0');
  ssize_t count = 0;
  while ((count = read_some(file.get(), buffer.data(), buffer.size())) > 0) {
    XXH3_128bits_update(&state, buffer.data(), count);
  }
  if (count < 0) throw system_error(wg::format("cannot read {}", path.string()));
  return to_hex(XXH3_128bits_digest(&state));
}

}  // namespace wg
