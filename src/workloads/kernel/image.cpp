#include "workloads/kernel/image.hpp"

#include <algorithm>
#include <set>

#include "base/demangle.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/input.hpp"
#include "base/text.hpp"
#include "device/cuda/nvrtc.hpp"
#include "logs/message.hpp"
#include "sass/cubin.hpp"

namespace wg::workloads::kernel {
namespace {

bool is_binary(std::string_view content) { return sass::is_elf(content) || sass::is_fat_binary(content); }

bool is_ptx(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty() && !trim(line).starts_with("//")) return trim(line).starts_with(".version");
  }
  return false;
}

// PTX declares a kernel as ".entry NAME"; a cubin has a section ".text.NAME".
std::set<std::string> symbols_in(std::string_view image) {
  const std::string_view marker = is_binary(image) ? ".text." : ".entry";
  std::set<std::string> symbols;
  for (size_t at = 0; (at = image.find(marker, at)) != std::string_view::npos;) {
    at += marker.size();
    while (at < image.size() && is_space(image[at])) ++at;
    size_t end = at;
    while (end < image.size() &&
           (is_letter(image[end]) || is_digit(image[end]) || image[end] == '_' || image[end] == '$'))
      ++end;
    if (end > at) symbols.emplace(image.substr(at, end - at));
  }
  return symbols;
}

// "void ns::scale<4>(float*)" gives "ns::scale<4>".
std::string plain_name(const std::string& symbol) {
  std::string name = demangle(symbol);
  if (name.starts_with("void ")) name.erase(0, 5);
  return replace_all(name.substr(0, name.find('(')), " ", "");
}

std::string find_symbol(std::string_view image, const Code& code) {
  const std::set<std::string> symbols = symbols_in(image);
  // A compressed fat binary shows no names; the driver then has the last word.
  if (symbols.empty() || symbols.contains(code.kernel)) return code.kernel;
  std::vector<std::string> matches;
  std::vector<std::string> names;
  for (const std::string& symbol : symbols) {
    names.push_back(plain_name(symbol));
    if (names.back() == replace_all(code.kernel, " ", "")) matches.push_back(symbol);
  }
  if (matches.size() == 1) return matches[0];
  if (matches.empty()) {
    throw Error(wg::format("{} has no kernel '{}'", code.file, code.kernel),
                suggest_choice(code.kernel, {names.begin(), names.end()}));
  }
  throw Error(wg::format("{} has several kernels named '{}'", code.file, code.kernel),
              wg::format("Give one of {}.", join(matches, ", ")));
}

void read_spills(std::string_view log, Image& image) {
  std::string_view function;
  for (const std::string_view line : split(log, '\n')) {
    const logs::Message message = logs::classify(trim(line));
    if (message.kind == logs::Kind::kProperties) function = message.function;
    if (message.kind != logs::Kind::kFigures || message.lacks_figures || function != image.symbol) continue;
    image.spill_store_bytes = message.store_bytes;
    image.spill_load_bytes = message.load_bytes;
  }
}

}  // namespace

Image build_image(const Code& code, int architecture, bool with_lines) {
  std::string content = Input(code.file).read_all();
  if (!is_binary(content)) normalize_text(content);
  Image image{.hash = content_hash(content)};
  if (is_binary(content) || is_ptx(content)) {
    if (!code.options.empty()) {
      throw Error(wg::format("{} is already compiled, so defines and options cannot change it", code.file),
                  "Give the .cu file, or move the names to 'parameters'.");
    }
    image.symbol = find_symbol(content, code);
    image.bytes = std::move(content);
    return image;
  }
  std::vector<std::string> options = code.options;
  // It changes no instruction.
  if (with_lines) options.emplace_back("--generate-line-info");
  device::CompiledSource compiled =
      device::compile_with_nvrtc(content, code.file, code.kernel, std::move(options), architecture);
  image.from_source = true;
  image.bytes = std::move(compiled.cubin);
  image.symbol = compiled.symbol;
  read_spills(compiled.log, image);
  return image;
}

}  // namespace wg::workloads::kernel
