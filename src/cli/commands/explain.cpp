#include "base/cursor.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "cli/commands/options.hpp"
#include "cli/framework/usage_errors.hpp"
#include "explain/file.hpp"
#include "explain/recording.hpp"
#include "report/explanation_text.hpp"

namespace wg::cli {
namespace {

int parse_architecture(const std::string& text) {
  Cursor cursor{text};
  cursor.take("sm_");
  const std::optional<int64_t> number = cursor.take_number();
  cursor.take_one_of("af");
  constexpr int64_t kLargest = 999;
  if (!number || *number > kLargest || !cursor.rest.empty())
    throw Error("'" + text + "' is not an architecture", "Give one such as sm_90.");
  return static_cast<int>(*number);
}

Explanation explain_operand(const Arguments& arguments) {
  const std::string& path = arguments.operands[0];
  try {
    return explain::explain_file(path, {arguments.text("filter"), arguments.read("arch", parse_architecture)});
  } catch (const Error&) {
    const std::optional<Content> content = contents::content_of(path);
    if (!content) throw;
    const bool can_run = content == Content::kModule || content == Content::kSuite;
    throw Error(wg::format("{} holds {}, not machine code", path, describe(*content)),
                how_to_read(*content, path) + (can_run ? " --explain" : ""));
  }
}

int run_explain(const Arguments& arguments) {
  const size_t rows = rows_to_show(arguments);
  const Explanation explanation = explain_operand(arguments);
  print(arguments.enabled("json") ? explain::explanation_json(explanation)
                                  : report::file_explanation_text(explanation, rows, Terminal::standard_output()));
  return kExitOk;
}

}  // namespace

Command explain_command() {
  return {
      .name = "explain",
      .summary = "Find what may slow the kernels of a cubin, object or library, without a GPU",
      .operands = "FILE",
      .min_operands = 1,
      .max_operands = 1,
      .options = {{"filter", "PATTERN", "Only kernels with this in their name; * and ? are wild (default: all)"},
                  {"arch", "NAME", "Only the code for this GPU, such as sm_90 (default: all)"},
                  in_section("Output", {"top", "N", "Kernels to show; 0 for all", "20"}),
                  kJsonOption},
      .details = {"It reads the machine code through NVIDIA's nvdisasm and cuobjdump, for spills, stray f64, narrow "
                  "loads, products off the tensor cores and low occupancy. Code compiled with -lineinfo gets source "
                  "lines. To learn what a finding costs, run the kernel with 'warpgauge run --explain'.",
                  "FILE may also be a launch that an explained run kept in $WARPGAUGE_EXPLAIN_DIR."},
      .examples = {"warpgauge explain kernels.cubin", "warpgauge explain libmine.so --filter softmax --arch sm_90"},
      .run = run_explain,
  };
}

}  // namespace wg::cli
