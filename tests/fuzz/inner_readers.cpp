#include "inner_readers.hpp"

#include <cstdlib>

#include "base/clock.hpp"
#include "base/demangle.hpp"
#include "base/text.hpp"
#include "base/text_width.hpp"
#include "base/units.hpp"
#include "build/policy/command_line.hpp"
#include "build/policy/forecast.hpp"
#include "build/policy/profile.hpp"
#include "explain/kernel.hpp"
#include "model/kernel_name.hpp"
#include "sass/listing.hpp"
#include "tensor/arrays.hpp"
#include "tensor/difference.hpp"
#include "tensor/fill.hpp"
#include "trace/collectives.hpp"
#include "trace/kernel_origin.hpp"
#include "workloads/gemm/flags.hpp"
#include "workloads/hlo/hlo_kind.hpp"
#include "workloads/kernel/expression.hpp"

namespace wg::fuzz {
namespace {

using enum ElementType;

void read_arrays(const Path& file, std::string_view /*content*/) {
  for (const ElementType type : {kF32, kBf16, kS8, kU64, kPred}) accepts([&] { tensor::read_array(file, type); });
}

void read_profile(const Path& /*file*/, std::string_view content) {
  const build::Profile profile = build::parse_profile(content, "profile", "project");
  build::Forecaster forecaster;
  for (const auto& [name, curve] : profile) forecaster.learn(name, curve);
  for (const auto& [name, curve] : profile) {
    forecaster.forecast(name, curve.peak());
    curve.most_between(curve.peak_start_ns(), curve.cpu_ns);
  }
  // What was accepted must survive being stored.
  const std::string stored = build::profile_text(build::merge_profiles(profile, profile));
  if (!accepts([&] { build::parse_profile(stored, "stored", "project"); })) std::abort();
}

void read_kernel_name(const Path& /*file*/, std::string_view name) {
  display_width(printable(short_kernel_name(name)));
  demangle_start(name);
  trace::is_communication_kernel(name);
  trace::kernel_origin(name, "libcublasLt.so.13");
}

void read_compiler_arguments(std::string_view text) {
  const std::vector<std::string_view> words = split_words(text);
  for (int tool = 0; tool <= static_cast<int>(build::Tool::kTidyLinker); ++tool)
    build::read_command(static_cast<build::Tool>(tool), {words.begin(), words.end()});
  build::tool_of(text);
}

void read_phrase(const Path& /*file*/, std::string_view text) {
  accepts([&] { format_duration(static_cast<double>(parse_duration_ns(text))); });
  accepts([&] { format_bytes(static_cast<double>(parse_size_bytes(text))); });
  accepts([&] { format_percent(parse_percentage(text)); });
  accepts([&] { parse_utc_s(text); });
  accepts([&] { tensor::parse_tolerance(text); });
  accepts([&] { workloads::split_xla_flags(text); });
  accepts([&] { workloads::kernel::evaluate_whole(text, {{"n", 1024}}, 0, INT32_MAX); });
  accepts([&] {
    const tensor::Fill fill = tensor::parse_fill(text);
    for (const ElementType type : {kF32, kBf16, kS8, kU64}) tensor::make_array(type, {2, 2}, fill, 1, 0);
  });
  const workloads::gemm::Flags flags({{"flag", std::string(text)}}, [](auto, const Error& problem) { return problem; });
  accepts([&] { flags.integers("flag"); });
  accepts([&] { flags.reals("flag", {}); });
  accepts([&] { flags.operands("flag"); });
  read_compiler_arguments(text);
}

void read_cubin(const Path& /*file*/, std::string_view content) { sass::read_cubin(content); }

// What the disassembler prints for a kernel "k", which is then explained alone and in a small launch.
void read_listing(const Path& /*file*/, std::string_view content) {
  const sass::CubinKernel facts{
      .symbol = "k", .registers = 32, .parameter_base = 0x210, .parameters = {{0, 8}, {8, 8}, {16, 4}}};
  const Card card{.architecture = 90,
                  .multiprocessors = 100,
                  .threads_per_multiprocessor = 2048,
                  .max_clock_mhz = 1000,
                  .memory_clock_mhz = 2500,
                  .memory_bus_bits = 3200,
                  .l2_bytes = 50 << 20};
  const explain::Observation launch{.symbol = "k",
                                    .time_ns = 1e5,
                                    .clock_mhz = 1000,
                                    .grid = {2, 1, 1},
                                    .block = {32, 1, 1},
                                    .registers = facts.registers,
                                    .parameters = std::vector<uint32_t>{0, 1 << 8, 0, 2 << 8, 64}};
  for (const sass::Kernel& kernel : sass::read_listing(content, {card.architecture, {facts}})) {
    explain::explain_code(kernel);
    explain::explain_launch(launch, &kernel, card, {1, launch.time_ns});
  }
}

}  // namespace

InnerReader inner_reader(std::string_view name) {
  constexpr std::pair<std::string_view, InnerReader> kReaders[] = {
      {"@array", read_arrays},  {"@profile", read_profile}, {"@kernel_name", read_kernel_name},
      {"@phrase", read_phrase}, {"@cubin", read_cubin},     {"@listing", read_listing}};
  for (const auto& [known, reader] : kReaders) {
    if (known == name) return reader;
  }
  return nullptr;
}

}  // namespace wg::fuzz
