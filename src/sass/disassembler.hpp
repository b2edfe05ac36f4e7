#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "sass/listing.hpp"

// NVIDIA's two tools, which are found and run as they are needed.
namespace wg::sass {

// Of "nvdisasm" or "cuobjdump": the toolkit's, pip's, or the one in Triton's package. Throws Error.
Path require_binary_tool(std::string_view name);

// The code of these kernels of a cubin. Throws Error.
std::vector<Kernel> disassemble(const Path& file, const Cubin& cubin, std::span<const CubinKernel> wanted);
// These two throw Error if that kernel is missing.
Kernel kernel_among(std::span<const Kernel> code, const std::string& symbol);
Kernel disassemble_one(const Path& file, const Cubin& cubin, const std::string& symbol);

// Writes the cubins of an object, library, program or fat binary into an empty folder. Throws Error.
std::vector<Path> extract_cubins(const Path& file, const Path& folder);

}  // namespace wg::sass
