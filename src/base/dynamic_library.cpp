#include "base/dynamic_library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace wg {

std::optional<DynamicLibrary> DynamicLibrary::open(const Path& name, std::string* reason) {
  if (void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) return DynamicLibrary(handle);
  if (reason != nullptr) *reason = dlerror();
  return std::nullopt;
}

std::optional<DynamicLibrary> DynamicLibrary::already_loaded(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? std::optional(DynamicLibrary(handle)) : std::nullopt;
}

Path DynamicLibrary::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? Path(map->l_name).lexically_normal()
                                                                         : Path();
}

void* DynamicLibrary::address_of(const char* name) const { return dlsym(handle_, name); }

}  // namespace wg
