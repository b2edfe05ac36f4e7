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

std::string demangle_start(std::string_view name) {
  constexpr size_t kLongestAccepted = 1024;
  constexpr size_t kDeepestNesting = 24;
  constexpr int kCutsTried = 8;
  if (name.size() <= kLongestAccepted || !name.starts_with("_Z")) return demangle(name);
  // A mangled name refers only backwards, so its start is a name too, once each open list has got its closing E.
  size_t cut = kLongestAccepted - kDeepestNesting;
  for (int tried = 0; tried < kCutsTried && (cut = name.rfind('E', cut - 1)) != std::string_view::npos; ++tried) {
    std::string start(name.substr(0, cut));
    for (size_t closed = 0; closed < kDeepestNesting; ++closed) {
      const std::string plain = demangle(start += 'E');
      if (plain != start) return plain.substr(0, plain.find_last_not_of("> ") + 1) + "...";
    }
  }
  return std::string(name);
}

}  // namespace wg
