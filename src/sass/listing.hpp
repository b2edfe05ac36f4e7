#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sass/cubin.hpp"
#include "sass/instruction.hpp"

namespace wg::sass {

struct SourceLine {
  std::string file;
  int64_t line = 0;

  bool operator==(const SourceLine&) const = default;
};

// A kernel, with the subroutines that were compiled into it.
struct Kernel {
  CubinKernel facts;
  int architecture = 0;
  // The first is at offset 0, and each takes kInstructionBytes.
  std::vector<Instruction> code;
  std::vector<SourceLine> sources;
};

// Those of the cubin's kernels whose code is in this output of nvdisasm. An instruction that was inlined from a
// library's header gets the line that called it.
std::vector<Kernel> read_listing(std::string_view listing, const Cubin& cubin);

}  // namespace wg::sass
