#include "sass/listing.hpp"

#include <algorithm>
#include <map>

#include "base/cursor.hpp"
#include "sass/flow.hpp"

namespace wg::sass {
namespace {

bool is_library_file(std::string_view file) {
  return contains(file, "/include/") || contains(file, "/triton/language/") || contains(file, "/triton/runtime/");
}

// Reads one section of code, a line at a time.
class SectionReader {
 public:
  // The disassembler names a line only where it changes, even from one section to the next.
  SectionReader(Kernel& kernel, SourceLine& latest) : kernel_(kernel), latest_(latest) {}

  void read(std::string_view line) {
    Cursor cursor{line};
    if (cursor.take("//## File \"")) return read_source(cursor);
    if (cursor.take("/*") && cursor.take_through('/')) return read_instruction(cursor.rest);
    if (line.ends_with(':')) labels_[line.substr(0, line.size() - 1)] = kernel_.code.size();
  }

  void finish() {
    for (const auto& [position, label] : references_) {
      const auto found = labels_.find(label);
      if (found != labels_.end() && found->second < kernel_.code.size())
        kernel_.code[position].targets.push_back(found->second);
    }
    mark_flow(kernel_.code);
  }

 private:
  // The frames of one instruction follow each other, from the innermost out.
  void read_source(Cursor cursor) {
    const std::optional<std::string_view> file = cursor.take_through('"');
    if (!file || !cursor.take(", line ") || has_own_frame_) return;
    has_own_frame_ = !is_library_file(*file);
    const SourceLine source{std::string(*file), cursor.take_number().value_or(0)};
    // Line 0 is the compiler's own work.
    if (source.line == 0) return;
    latest_ = source;
    source_ = -1;
  }

  void read_instruction(std::string_view text) {
    has_own_frame_ = false;
    text = text.substr(0, text.rfind(';'));
    Instruction& instruction = kernel_.code.emplace_back(parse_instruction(text));
    if (std::vector<SourceLine>& sources = kernel_.sources; source_ < 0 && latest_.line > 0) {
      source_ = static_cast<int>(std::ranges::find(sources, latest_) - sources.begin());
      if (source_ == std::ssize(sources)) sources.push_back(latest_);
    }
    instruction.source = source_;
    if (instruction.sort != Sort::kBranch || instruction.opcode == "RET") return;
    Cursor labels{text};
    if (const size_t table = text.find("BRANCH_TARGETS "); table != std::string_view::npos) {
      labels.skip(table);
      labels.take_through(' ');
      for (const std::string_view label : split(labels.take_through('"').value_or(""), ','))
        references_.emplace_back(kernel_.code.size() - 1, trim(label));
    } else if (labels.take_through('`') && labels.take('(')) {
      references_.emplace_back(kernel_.code.size() - 1, labels.take_through(')').value_or(""));
    }
  }

  Kernel& kernel_;
  SourceLine& latest_;
  std::map<std::string_view, size_t> labels_;
  std::vector<std::pair<size_t, std::string_view>> references_;
  int source_ = -1;
  bool has_own_frame_ = false;
};

}  // namespace

std::vector<Kernel> read_listing(std::string_view listing, const Cubin& cubin) {
  std::map<std::string_view, const CubinKernel*> facts;
  for (const CubinKernel& kernel : cubin.kernels) facts[kernel.symbol] = &kernel;
  std::vector<Kernel> kernels;
  SourceLine latest;
  std::optional<SectionReader> section;
  for (const std::string_view line : split(listing, '\n')) {
    Cursor cursor{trim(line)};
    if (!cursor.take(".section") || cursor.take_blanks() == 0) {
      if (section) section->read(trim(line));
      continue;
    }
    if (section) section->finish();
    section.reset();
    const auto found = cursor.take(".text.") ? facts.find(cursor.take_through(',').value_or("")) : facts.end();
    if (found != facts.end()) section.emplace(kernels.emplace_back(*found->second, cubin.architecture), latest);
  }
  if (section) section->finish();
  std::erase_if(kernels, [](const Kernel& kernel) { return kernel.code.empty(); });
  return kernels;
}

}  // namespace wg::sass
