// libFuzzer's entry point. It runs real commands on each input, so that the binary itself repeats any finding.
// WARPGAUGE_FUZZ_COMMANDS holds them, one a line, and WARPGAUGE_FUZZ_FILE names the file that they read.
#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"

namespace {

struct Call {
  int (*run)(const wg::cli::Arguments&);
  wg::cli::Arguments arguments;
};

std::vector<Call> parse_calls() {
  static const std::vector<wg::cli::Command> kCommands = wg::cli::all_commands();
  const std::string lines = wg::environment("WARPGAUGE_FUZZ_COMMANDS").value();
  std::vector<Call> calls;
  for (const std::string_view line : wg::split(lines, '\n')) {
    const std::vector<std::string_view> words = wg::split_words(line);
    const auto command = std::ranges::find(kCommands, words.at(0), &wg::cli::Command::name);
    if (command == kCommands.end()) std::abort();
    calls.push_back({command->run, wg::cli::parse_arguments(*command, {words.begin() + 1, words.end()})});
  }
  return calls;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<Call> kCalls = parse_calls();
  static const wg::Path kFile = wg::environment("WARPGAUGE_FUZZ_FILE").value();
  if (!wg::write_all(wg::open_file(kFile, O_WRONLY | O_CREAT | O_TRUNC).get(),
                     {reinterpret_cast<const char*>(data), size})) {
    std::abort();
  }
  try {
    for (const Call& call : kCalls) call.run(call.arguments);
  } catch (const wg::Error& error) {
    // A refusal is a right answer. Any other exception reaches the user without a place or a remedy, and is a finding.
    error.describe();
  }
  return 0;
}
