#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace wg {

uint64_t hash64(std::string_view bytes);
// XXH3-128 in hex, as `xxh128sum` prints it. It identifies content; it does not resist an attacker.
std::string content_hash(std::string_view bytes);
std::string file_hash(const Path& path);

}  // namespace wg
