#pragma once

#include <optional>
#include <string>

#include "workloads/kernel/spec.hpp"

namespace wg::workloads::kernel {

// What the driver can load, and the kernel's name in it.
struct Image {
  std::string bytes;
  std::string symbol;
  // Of the user's file.
  std::string hash;
  bool from_source = false;
  std::optional<int64_t> spill_store_bytes;
  std::optional<int64_t> spill_load_bytes;
};

// Compiles CUDA C++, and takes PTX, a cubin or a fat binary as it is; told apart by content. Needs no GPU.
// Throws Error.
Image build_image(const Code& code, int architecture, bool with_lines = false);

}  // namespace wg::workloads::kernel
