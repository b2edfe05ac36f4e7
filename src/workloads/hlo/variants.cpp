#include "workloads/hlo/variants.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "workloads/hlo/hlo_kind.hpp"

namespace wg::workloads {
namespace {

// Autotuning differs between processes by more than many flags gain.
constexpr int64_t kDefaultVariantProcesses = 5;

void check_sets(const std::vector<FlagSet>& sets) {
  for (auto set = sets.begin(); set != sets.end(); ++set) {
    if (std::ranges::count(sets.begin(), set, set->name, &FlagSet::name) > 0)
      throw Error(wg::format("two variants are named '{}'", set->name), "Name them like NAME=FLAGS.");
  }
  if (sets.size() < 2) throw Error("it takes two variants or more to rank", "Add '' as the first, for XLA's defaults.");
}

}  // namespace

FlagSet parse_flag_set(std::string_view text) {
  text = trim(text);
  const size_t equals = text.find('=');
  if (!text.starts_with('-') && equals != std::string_view::npos && equals > 0 && !text.starts_with("xla_"))
    return {std::string(trim(text.substr(0, equals))), split_xla_flags(text.substr(equals + 1))};
  FlagSet set{.flags = split_xla_flags(text)};
  std::vector<std::string_view> words;
  words.reserve(set.flags.size());
  for (const std::string_view flag : set.flags) words.push_back(flag.substr(flag.starts_with("--xla_") ? 6 : 2));
  set.name = words.empty() ? "default" : join(words, ",");
  return set;
}

std::vector<FlagSet> read_flag_sets(const suite::SuiteValue& value) {
  std::vector<FlagSet> sets;
  if (value.type() != suite::SuiteValue::Type::kTable) {
    for (const suite::SuiteValue* item : value.as_list()) sets.push_back(item->read_with(parse_flag_set));
  } else {
    for (const suite::SuiteValue& member : value.as_table()) {
      if (member.key().empty()) throw member.error("the name is empty");
      FlagSet& set = sets.emplace_back(FlagSet{member.key()});
      for (const suite::SuiteValue* flags : member.as_list())
        std::ranges::move(flags->read_with(split_xla_flags), std::back_inserter(set.flags));
    }
  }
  try {
    check_sets(sets);
  } catch (const Error& error) {
    throw value.error(error.what(), error.remedy());
  }
  return sets;
}

void set_variants(suite::Job& job, const std::vector<FlagSet>& sets) {
  check_sets(sets);
  const suite::Case model = job.cases.at(0);
  HloSpec spec = hlo_spec_of(model);
  job.cases.clear();
  for (const FlagSet& set : sets) {
    suite::Case& item = job.cases.emplace_back(model);
    item.name = job.name + "/" + set.name;
    item.workload.parameters["variant"] = set.name;
    item.rank_group = job.name;
    item.baseline = job.cases[0].name;
    spec.flags = set.flags;
    item.spec = hlo_spec_text(spec);
  }
  job.settings.processes = job.settings.processes.value_or(kDefaultVariantProcesses);
}

bool is_variant(const suite::Case& item) {
  return item.workload.kind == "hlo" && item.workload.parameters.contains("variant");
}

std::string folder_of_variant(const suite::Case& item) {
  constexpr size_t kHashDigits = 6;
  const std::string& name = item.workload.parameters.at("variant");
  const std::string folder = to_lower(safe_file_name(name));
  return folder == name && !contains(name, ".") ? folder : folder + "-" + content_hash(name).substr(0, kHashDigits);
}

}  // namespace wg::workloads
