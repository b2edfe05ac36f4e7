#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace wg {

// A shared library that stays loaded: drivers and plugins leave threads running in their code.
class DynamicLibrary {
 public:
  // A bare name is searched for by the loader. On failure `reason`, if given, gets the loader's message.
  static std::optional<DynamicLibrary> open(const Path& name, std::string* reason = nullptr);
  static std::optional<DynamicLibrary> already_loaded(const std::string& name);

  // Null if it is not there.
  template <typename Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }
  Path path() const;

 private:
  explicit DynamicLibrary(void* handle) : handle_(handle) {}
  void* address_of(const char* name) const;

  void* handle_;
};

}  // namespace wg
