#include "workloads/hlo/pass_names.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "base/format.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace wg::workloads {
namespace {

// XLA has no list of its passes, and takes any name in silence. But each name is a string among its constants.
bool is_among_constants(std::string name) {
  const auto search = [](dl_phdr_info* library, size_t /*size*/, void* wanted) {
    const std::string& text = *static_cast<std::string*>(wanted);
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
      const auto* start = reinterpret_cast<const void*>(library->dlpi_addr + segment.p_vaddr);
      if (memmem(start, segment.p_filesz, text.c_str(), text.size() + 1) != nullptr) return 1;
    }
    return 0;
  };
  return dl_iterate_phdr(search, &name) != 0;
}

}  // namespace

std::string unknown_pass_note(std::string_view flag, std::string_view pass) {
  return wg::format("{} names '{}', but this XLA seems to have no such pass", flag, pass);
}

std::vector<std::string> unknown_pass_notes() {
  // Newer XLA can also select a pass by its place or its number.
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; };
  std::vector<std::string> notes;
  const std::string flags = environment("XLA_FLAGS").value_or("");
  for (const std::string_view word : split_words(flags)) {
    const std::string_view flag = word.substr(0, word.find('='));
    if (flag == word || (flag != "--xla_disable_hlo_passes" && flag != "--xla_enable_hlo_passes_only")) continue;
    for (const std::string_view name : split(word.substr(flag.size() + 1), ',')) {
      if (std::ranges::all_of(name, is_plain) && !is_among_constants(std::string(name)))
        notes.push_back(unknown_pass_note(flag, name));
    }
  }
  return notes;
}

}  // namespace wg::workloads
