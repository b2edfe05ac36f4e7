#pragma once

#include <cstddef>
#include <type_traits>

template <typename Type>
concept HasSize = !std::is_void_v<Type> && !std::is_function_v<Type> && requires { sizeof(Type); };

// Whether an argument of our type can stand for one of theirs. `void` and byte pointers stand for any pointer.
template <typename Ours, typename Theirs>
constexpr bool same_abi() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    using TheirTarget = std::remove_pointer_t<Theirs>;
    if constexpr (HasSize<OurTarget> && HasSize<TheirTarget>)
      return sizeof(OurTarget) == 1 || same_abi<OurTarget, TheirTarget>();
    return true;
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <typename... Ours>
struct Arguments {
  template <typename Status, typename... Theirs>
  static constexpr bool suit(Status (*)(Theirs...)) {
    return sizeof(Status) == sizeof(int) && (same_abi<Ours, Theirs>() && ...);
  }
};
