#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a cubin says of its kernels, apart from their code.
namespace wg::sass {

struct Parameter {
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct CubinKernel {
  // Mangled.
  std::string symbol;
  uint32_t symbol_index = 0;
  int64_t registers = 0;
  // For each thread.
  int64_t stack_bytes = 0;
  // Static only.
  int64_t shared_bytes = 0;
  // Where the parameters start in the first bank of constants.
  uint32_t parameter_base = 0;
  std::vector<Parameter> parameters;
  // The size of block that it was compiled for, or for at most.
  std::optional<int64_t> threads;
  std::optional<std::array<int32_t, 3>> required_block;
};

struct Cubin {
  // 90 for sm_90.
  int architecture = 0;
  std::vector<CubinKernel> kernels;
  // Of all those kernels.
  uint64_t code_bytes = 0;
};

bool is_elf(std::string_view bytes);
bool is_fat_binary(std::string_view bytes);
// Its first 20 bytes tell.
bool is_cubin(std::string_view bytes);
// Throws Error if it is damaged.
Cubin read_cubin(std::string_view bytes);

}  // namespace wg::sass
