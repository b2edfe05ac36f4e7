#include "sass/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace wg::sass {
namespace {

constexpr uint8_t kEntrySymbol = 0x10;
// The attributes of a .nv.info section, of which only the last format has a length.
constexpr uint8_t kSizedFormat = 4;
constexpr uint8_t kMostThreads = 0x05;
constexpr uint8_t kParameterBank = 0x0a;
constexpr uint8_t kRequiredThreads = 0x10;
constexpr uint8_t kFrameSize = 0x11;
constexpr uint8_t kLeastStackSize = 0x12;
constexpr uint8_t kParameterInfo = 0x17;
constexpr uint8_t kRegistersUsed = 0x2f;

std::string_view part_of(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw Error("the cubin is cut short or damaged", "Compile or copy it again.");
  return bytes.substr(offset, size);
}

template <typename Value>
Value read_at(std::string_view bytes, uint64_t offset) {
  Value value;
  part_of(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string_view name_at(std::string_view names, uint64_t offset) {
  names.remove_prefix(part_of(names, 0, offset).size());
  return names.substr(0, names.find('\0'));
}

void for_each_attribute(std::string_view section, const auto& visit) {
  for (size_t at = 0; at + 4 <= section.size();) {
    const size_t size = section[at] == kSizedFormat ? read_at<uint16_t>(section, at + 2) : 0;
    if (size > 0) visit(static_cast<uint8_t>(section[at + 1]), part_of(section, at + 4, size));
    at += 4 + size;
  }
}

void read_attribute(uint8_t attribute, std::string_view value, CubinKernel& kernel) {
  if (attribute == kParameterBank) kernel.parameter_base = read_at<uint16_t>(value, 4);
  if (attribute == kParameterInfo)
    kernel.parameters.push_back({read_at<uint16_t>(value, 6), read_at<uint32_t>(value, 8) >> 18});
  if (attribute != kMostThreads && attribute != kRequiredThreads) return;
  const auto block = read_at<std::array<int32_t, 3>>(value, 0);
  constexpr int32_t kLargestBlock = 1024;
  if (std::ranges::min(block) < 1 || std::ranges::max(block) > kLargestBlock) return;
  kernel.threads = block[0] * block[1] * block[2];
  if (attribute == kRequiredThreads) kernel.required_block = block;
}

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }
bool is_fat_binary(std::string_view bytes) { return bytes.starts_with("\x50\xed\x55\xba"); }

bool is_cubin(std::string_view bytes) {
  constexpr size_t kAt = offsetof(Elf64_Ehdr, e_machine);
  return is_elf(bytes) && bytes.size() >= kAt + 2 && read_at<uint16_t>(bytes, kAt) == EM_CUDA;
}

Cubin read_cubin(std::string_view bytes) {
  const auto header = read_at<Elf64_Ehdr>(bytes, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64)
    throw Error("the cubin is not of 64 bits", "Compile it with CUDA 12 or 13.");
  const auto section_at = [&](uint64_t index) {
    return read_at<Elf64_Shdr>(bytes, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto content = [&](const Elf64_Shdr& section) { return part_of(bytes, section.sh_offset, section.sh_size); };
  // Past 65,280 sections, the first holds what the header cannot.
  const uint64_t count = header.e_shnum != 0 ? header.e_shnum : section_at(0).sh_size;
  const std::string_view names =
      content(section_at(header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : section_at(0).sh_link));
  std::map<std::string_view, Elf64_Shdr, std::less<>> sections;
  for (uint64_t i = 0; i < count; ++i) sections[name_at(names, section_at(i).sh_name)] = section_at(i);
  const auto named = [&](const std::string& name) {
    const auto found = sections.find(name);
    return found != sections.end() ? found->second : Elf64_Shdr{};
  };

  constexpr int kFirstAbiWithWideFlags = 8;
  const int shift = header.e_ident[EI_ABIVERSION] >= kFirstAbiWithWideFlags ? 8 : 0;
  Cubin cubin{.architecture = static_cast<int>(header.e_flags >> shift & 0xff)};
  const std::string_view symbols = content(named(".symtab"));
  const std::string_view symbol_names = content(section_at(named(".symtab").sh_link));
  for (uint32_t i = 0; i < symbols.size() / sizeof(Elf64_Sym); ++i) {
    const auto symbol = read_at<Elf64_Sym>(symbols, i * sizeof(Elf64_Sym));
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || (symbol.st_other & kEntrySymbol) == 0 ||
        symbol.st_shndx == SHN_UNDEF)
      continue;
    CubinKernel& kernel = cubin.kernels.emplace_back(std::string(name_at(symbol_names, symbol.st_name)), i);
    cubin.code_bytes += named(".text." + kernel.symbol).sh_size;
    // From Hopper on, the size includes the KiB that the driver keeps.
    const int64_t shared_bytes = static_cast<uint32_t>(named(".nv.shared." + kernel.symbol).sh_size);
    kernel.shared_bytes = std::max<int64_t>(0, shared_bytes - (cubin.architecture >= 90 ? 1024 : 0));
    for_each_attribute(content(named(".nv.info." + kernel.symbol)),
                       [&](uint8_t attribute, std::string_view value) { read_attribute(attribute, value, kernel); });
  }
  for_each_attribute(content(named(".nv.info")), [&](uint8_t attribute, std::string_view value) {
    if (attribute != kRegistersUsed && attribute != kFrameSize && attribute != kLeastStackSize) return;
    const auto index = read_at<uint32_t>(value, 0);
    const auto kernel = std::ranges::lower_bound(cubin.kernels, index, {}, &CubinKernel::symbol_index);
    if (kernel == cubin.kernels.end() || kernel->symbol_index != index) return;
    // Recursion makes the least size unknown, which is written as -1.
    int64_t& figure = attribute == kRegistersUsed ? kernel->registers : kernel->stack_bytes;
    figure = std::max<int64_t>(figure, read_at<int32_t>(value, 4));
  });
  return cubin;
}

}  // namespace wg::sass
