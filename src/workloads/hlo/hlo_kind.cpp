#include "workloads/hlo/hlo_kind.hpp"

#include "base/format.hpp"
#include "base/json_fields.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tensor/difference.hpp"
#include "tensor/fill.hpp"
#include "workloads/hlo/hlo_benchmark.hpp"
#include "workloads/hlo/variants.hpp"

namespace wg::workloads {
namespace {

FillRule fill_rule(std::string parameter, const suite::SuiteValue& value) {
  value.read_with([](std::string_view text) { return tensor::parse_fill(text); });
  return {std::move(parameter), value.as_word()};
}

suite::HloOptions read_options(const suite::SuiteValue& entry) {
  suite::HloOptions options;
  if (const suite::SuiteValue* value = entry.find("module")) options.module = value->as_word();
  if (const suite::SuiteValue* value = entry.find("devices"))
    options.devices = value->as_integer(1, suite::kMaxDevicesInARun);
  if (const suite::SuiteValue* value = entry.find("unsharded")) options.unsharded = value->as_boolean();
  if (const suite::SuiteValue* value = entry.find("passes")) options.passes = value->as_enum<suite::Passes>();
  if (const suite::SuiteValue* value = entry.find("check")) options.check = value->as_boolean();
  if (const suite::SuiteValue* value = entry.find("check_flags"))
    options.check_flags = value->read_with(split_xla_flags);
  if (const suite::SuiteValue* value = entry.find("check_tolerance"))
    options.check_tolerance = value->read_with(tensor::parse_tolerance);
  if (const suite::SuiteValue* value = entry.find("roofline")) options.roofline = value->as_boolean();
  if (const suite::SuiteValue* value = entry.find("runtime")) options.runtime = value->as_enum<suite::Runtime>();
  if (const suite::SuiteValue* value = entry.find("import")) {
    options.imports.emplace();
    for (const suite::SuiteValue* module : value->as_list()) options.imports->push_back(module->as_word());
  }
  if (const suite::SuiteValue* value = entry.find("mock_hosts")) options.mock_hosts = value->as_boolean();
  return options;
}

std::vector<suite::Job> plan(const suite::SuiteValue& entry, suite::Job job) {
  job.settings.hlo = read_options(entry);
  std::vector<FillRule> rules;
  if (const suite::SuiteValue* fill = entry.find("fill");
      fill != nullptr && fill->type() == suite::SuiteValue::Type::kTable) {
    for (const suite::SuiteValue& rule : fill->as_table()) rules.push_back(fill_rule(rule.key(), rule));
  } else if (fill != nullptr) {
    rules.push_back(fill_rule("*", *fill));
  }
  job = hlo_job(std::move(job), entry.find("file")->as_path(), rules);
  if (const suite::SuiteValue* variants = entry.find("variants")) set_variants(job, read_flag_sets(*variants));
  return {std::move(job)};
}

// The module, and files that XLA's flags name, such as autotuning results. $XLA_FLAGS may itself be a file's name.
std::vector<InputFile> inputs(const suite::Case& item, const suite::Settings& settings) {
  std::vector<InputFile> files{{hlo_spec_of(item).file}};
  const std::string inherited = environment("XLA_FLAGS").value_or("");
  std::vector<std::string_view> flags = split_words(inherited);
  flags.insert(flags.end(), settings.xla_flags.begin(), settings.xla_flags.end());
  const std::vector<std::string> own = hlo_spec_of(item).flags.value_or(std::vector<std::string>());
  flags.insert(flags.end(), own.begin(), own.end());
  for (const std::string_view flag : flags) {
    const bool is_output = contains(flag.substr(0, flag.find('=')), "_dump_");
    if (!is_output && is_file(value_of_argument(flag))) files.push_back({value_of_argument(flag)});
  }
  return files;
}

}  // namespace

Kind hlo_kind() {
  return {.name = "hlo",
          .marker = "file",
          .keys = {"file", "fill", "xla_flags", "autotune_cache", "module", "devices", "unsharded", "passes", "check",
                   "check_flags", "check_tolerance", "roofline", "runtime", "import", "mock_hosts", "variants"},
          .runs_through_xla = true,
          .log_name = "xla.log",
          .plan = plan,
          .inputs = inputs,
          .run = benchmark_hlo};
}

suite::Job hlo_job(suite::Job job, const Path& file, const std::vector<FillRule>& fills) {
  job.kind = "hlo";
  suite::Case& item =
      job.cases.emplace_back(suite::Case{.name = job.name, .workload = {.kind = job.kind, .file = file}});
  item.spec = hlo_spec_text({file, fills});
  for (const FillRule& rule : fills) item.workload.parameters["fill." + rule.parameter] = rule.fill;
  return job;
}

HloSpec hlo_spec_of(const suite::Case& item) {
  return read_json_value<HloSpec>(parse_json(item.spec, item.name), item.name);
}

std::string hlo_spec_text(const HloSpec& spec) { return compact_json_text(to_json_value(spec)); }

std::vector<std::string> split_xla_flags(std::string_view text) {
  std::vector<std::string> flags;
  while (!(text = trim(text)).empty()) {
    size_t end = 0;
    for (char quote = 0; end < text.size() && (quote != 0 || !is_space(text[end])); ++end) {
      if (text[end] == '"' || text[end] == '\'') quote = quote == 0 ? text[end] : quote == text[end] ? '\0' : quote;
    }
    // XLA would take such a word as the name of a file to read flags from, or abort.
    if (!text.starts_with("--")) {
      throw Error(wg::format("'{}' is not an XLA flag", text.substr(0, end)), "Write it like --xla_name=value.");
    }
    flags.emplace_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return flags;
}

}  // namespace wg::workloads
