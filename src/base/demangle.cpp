#include "base/demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace wg {

std::string demangle(std::string_view name) {
  std::string text(name);
  // Without the prefix a kernel called "f" would be read as the type float.
  if (!name.starts_with("_Z")) return text;
  const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr),
                                                     std::free);
  return plain ? plain.get() : text;
}

}  // namespace wg
