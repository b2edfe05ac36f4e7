#include "results/merge.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "measure/ranking.hpp"
#include "results/differences.hpp"
#include "results/setup.hpp"

namespace wg::results {
namespace {

constexpr size_t kNamesInSentence = 20;

void check_same_suite(const Part& first, const Part& other) {
  const auto refuse = [&](std::string_view problem, const char* remedy) {
    throw Error(wg::format("{} and {} {}", first.file.string(), other.file.string(), problem), remedy);
  };
  const auto& a = first.results;
  const auto& b = other.results;
  if (a.machine.git_commit && b.machine.git_commit && a.machine.git_commit != b.machine.git_commit) {
    refuse("are from different commits", "Merge the shards of one run; 'warpgauge history add' keeps several runs.");
  }
  if (a.shard.has_value() != b.shard.has_value()) refuse("are a shard and a whole run", "Give only the shards.");
  if (!a.shard) return;
  const auto agree = [](const Assignment& x, const Assignment& y) { return x.name == y.name && x.shard == y.shard; };
  if (a.shard->count != b.shard->count || !std::ranges::equal(a.shard->plan, b.shard->plan, agree)) {
    refuse("divide the suite in different ways", "Give every shard the same suite, --filter, count and --durations.");
  }
  if (a.shard->index == b.shard->index) {
    refuse(wg::format("are both shard {} of {}", a.shard->index, a.shard->count), "Give each shard once.");
  }
}

void add_machine(const Part& part, const Part& first, Merged& merged) {
  add_to_machine(part.results.machine, merged.results.machine);
  for (const auto& [what, before, after] : known_machine_differences(first.results.machine, part.results.machine)) {
    merged.warnings.push_back(
        wg::format("{} has {} {}, but {} has {}", first.file.string(), what, before, part.file.string(), after));
  }
  std::string& started_at = merged.results.started_at;
  if (!part.results.started_at.empty() && (started_at.empty() || part.results.started_at < started_at)) {
    started_at = part.results.started_at;
  }
}

std::string name_list(std::vector<std::string> names) {
  if (names.size() > kNamesInSentence) {
    names[kNamesInSentence] = wg::format("and {} more", names.size() - kNamesInSentence);
    names.resize(kNamesInSentence + 1);
  }
  return join(names, ", ");
}

// Each shard's plan has the fingerprints of the whole suite as that shard saw it.
void check_fingerprints(const Part& part, const Part& first, Merged& merged) {
  const Shard& shard = *part.results.shard;
  std::map<std::string_view, std::string> own;
  std::vector<std::string> changed;
  for (size_t i = 0; i < shard.plan.size(); ++i) {
    const std::string& fingerprint = own[shard.plan[i].name] = shard.plan[i].recipe.value_or("");
    if (known_to_differ(fingerprint, first.results.shard->plan[i].recipe.value_or("")))
      changed.push_back(shard.plan[i].name);
  }
  if (!changed.empty()) {
    merged.warnings.push_back(wg::format("{} and {} differ in $XLA_FLAGS, or in the settings, paths or files of {}",
                                         first.file.string(), part.file.string(), name_list(changed)));
  }
  std::vector<std::string> outdated;
  for (const Benchmark& row : part.results.benchmarks) {
    // A row's may go on with the files that it left.
    if (row.measured() && row.recipe && !row.recipe->starts_with(own[row.name])) outdated.push_back(row.name);
  }
  if (outdated.empty()) return;
  merged.gaps.push_back(
      wg::format("shard {} of {} did not finish: only a result with other settings or fewer processes for {}",
                 shard.index, shard.count, name_list(outdated)));
}

// Rows that differ in content, though they name one module, cannot both be the suite's.
void check_modules(const std::vector<Part>& parts, Merged& merged) {
  std::map<std::pair<std::string, std::string>, std::pair<const Part*, std::string>> first_seen;
  std::set<std::string> reported;
  for (const Part& part : parts) {
    for (const Benchmark& row : part.results.benchmarks) {
      const auto& [kind, file, hash, parameters] = row.workload;
      if (kind != "hlo" || !file || !hash) continue;
      const std::string module = parameters.contains("module") ? parameters.at("module") : "";
      const auto& [other, other_hash] = first_seen.try_emplace({*file, module}, &part, *hash).first->second;
      if (other == &part || other_hash == *hash || !reported.insert(*file).second) continue;
      // Whole runs may come from two projects that name their files alike.
      (part.results.shard ? merged.gaps : merged.warnings)
          .push_back(wg::format("{} and {} measured different versions of {}", other->file.string(), part.file.string(),
                                *file));
    }
  }
}

// The flags that every module of the part ran with; nothing if it ran none.
std::optional<std::set<std::string_view>> common_xla_flags(const Part& part) {
  std::optional<std::set<std::string_view>> common;
  for (const Benchmark& row : part.results.benchmarks) {
    if (row.workload.kind != "hlo" || !row.measured()) continue;
    const auto found = row.workload.parameters.find("xla_flags");
    std::vector<std::string_view> flags;
    if (found != row.workload.parameters.end()) flags = split_words(found->second);
    if (!common) common.emplace(flags.begin(), flags.end());
    std::erase_if(*common, [&](std::string_view flag) { return std::ranges::count(flags, flag) == 0; });
  }
  return common;
}

// For parts without fingerprints in a plan. A row does not say which of its flags are the suite's, so this only warns.
void check_xla_flags(const std::vector<Part>& parts, Merged& merged) {
  const auto has_fingerprints = [](const Part& part) {
    return part.results.shard && !part.results.shard->plan.empty() && part.results.shard->plan.front().recipe;
  };
  if (std::ranges::all_of(parts, has_fingerprints)) return;
  const Part* first = nullptr;
  std::set<std::string_view> usual;
  for (const Part& part : parts) {
    const auto flags = common_xla_flags(part);
    if (flags && first == nullptr) std::tie(first, usual) = std::pair(&part, *flags);
    if (!flags || *flags == usual) continue;
    std::vector<std::string_view> odd;
    std::ranges::set_symmetric_difference(usual, *flags, std::back_inserter(odd));
    merged.warnings.push_back(wg::format("{} and {} differ in $XLA_FLAGS, unless the suite gives only some modules {}",
                                         first->file.string(), part.file.string(), join(odd, " ")));
  }
}

// Puts the rows in the suite's order, with a failed one for each that is missing.
void follow_plan(const std::vector<Part>& parts, Merged& merged) {
  const Shard& shard = *parts.front().results.shard;
  std::vector<Benchmark>& rows = merged.results.benchmarks;
  std::erase_if(rows, [](const Benchmark& row) { return row.error == kInterruptedReason; });
  std::set<std::string> present;
  for (const Benchmark& row : rows) present.insert(row.name);
  const DeviceKind device = rows.empty() ? DeviceKind::kCpu : rows.front().device;
  std::map<int, std::vector<std::string>> missing;
  std::map<std::string_view, size_t> order;
  for (const auto& [name, index, fingerprint] : shard.plan) {
    order.emplace(name, order.size());
    if (present.contains(name)) continue;
    missing[index].push_back(name);
    rows.push_back({.name = name,
                    .status = Status::kFailed,
                    .error = wg::format("missing: shard {} of {} left no result for it", index, shard.count),
                    .device = device});
  }
  std::ranges::stable_sort(rows, {}, [&](const Benchmark& row) {
    const auto place = order.find(row.name);
    return place == order.end() ? order.size() : place->second;
  });
  for (const auto& [index, names] : missing) {
    const int wanted = index;
    const bool started =
        std::ranges::any_of(parts, [&](const Part& part) { return part.results.shard->index == wanted; });
    merged.gaps.push_back(wg::format("shard {} of {} {}: no result for {}", index, shard.count,
                                     started ? "did not finish" : "is missing", name_list(names)));
  }
}

bool is_inside(const Path& relative) { return !relative.empty() && *relative.begin() != ".."; }

bool divides_a_rank_group(const std::vector<Part>& parts) {
  std::map<std::pair<std::string, std::optional<std::string>>, const Part*> homes;
  for (const Part& part : parts) {
    for (const Benchmark& row : part.results.benchmarks) {
      if (row.rank && homes.try_emplace({row.rank->group, row.rank->baseline}, &part).first->second != &part)
        return true;
    }
  }
  return false;
}

}  // namespace

void check_parts(const std::vector<Part>& parts) {
  std::map<std::string_view, const Part*> source;
  for (const Part& part : parts) {
    for (const Part* earlier = parts.data(); earlier != &part; ++earlier) check_same_suite(*earlier, part);
    for (const Benchmark& row : part.results.benchmarks) {
      if (const auto [known, is_new] = source.emplace(row.name, &part); !is_new) {
        throw Error(wg::format("benchmark '{}' is in both {} and {}", printable(row.name), known->second->file.string(),
                               part.file.string()),
                    "Give each part once; 'warpgauge history add' keeps several runs of a suite.");
      }
    }
  }
}

Merged merge(std::vector<Part> parts) {
  check_parts(parts);
  // A shard that never started knows nothing of its machine.
  const auto has_rows = [](const Part& part) { return !part.results.benchmarks.empty(); };
  const Part& first = std::ranges::any_of(parts, has_rows) ? *std::ranges::find_if(parts, has_rows) : parts.front();
  Merged merged{.results = {.machine = first.results.machine}};
  const bool several_hosts = std::ranges::any_of(parts, [&](const Part& part) {
    return has_rows(part) && part.results.machine.host != first.results.machine.host;
  });
  size_t rows = 0;
  for (const Part& part : parts) {
    add_machine(part, first, merged);
    if (part.results.shard) check_fingerprints(part, first, merged);
    rows += part.results.benchmarks.size();
  }
  check_modules(parts, merged);
  check_xla_flags(parts, merged);
  merged.results.benchmarks.reserve(rows);
  const bool has_divided_group = first.results.shard || divides_a_rank_group(parts);
  for (Part& part : parts) {
    const Machine& machine = part.results.machine;
    for (Benchmark& row : part.results.benchmarks) {
      if (several_hosts && !row.host) row.host = machine.host;
      const bool card_is_implied = row.device == DeviceKind::kGpu && !row.gpu_uuid && machine.gpus.size() == 1;
      if (card_is_implied && !machine.gpus[0].uuid.empty()) row.gpu_uuid = machine.gpus[0].uuid;
      merged.results.benchmarks.push_back(std::move(row));
    }
  }
  if (first.results.shard) follow_plan(parts, merged);
  // Python leaves the ranking to us.
  const auto is_unranked = [](const Benchmark& row) { return row.rank && row.rank->place == 0; };
  if (has_divided_group || std::ranges::any_of(merged.results.benchmarks, is_unranked))
    measure::rank_candidates(merged.results.benchmarks);
  return merged;
}

void move_artifacts(Part& part, const Path& folder, std::vector<std::string>& warnings) {
  namespace fs = std::filesystem;
  const Path home = fs::weakly_canonical(fs::absolute(part.file).parent_path());
  const Path target = fs::weakly_canonical(fs::absolute(folder));
  // Names that differ can give the same folder name, so each shard's files stay apart.
  const Path prefix = part.results.shard ? wg::format("shard-{}", part.results.shard->index) : "";
  for (Benchmark& row : part.results.benchmarks) {
    for (auto artifact = row.artifacts.begin(); artifact != row.artifacts.end();) {
      std::error_code error;
      const Path file = fs::canonical(home / artifact->second, error);
      const Path from_home = file.lexically_relative(home);
      // A results file from elsewhere must not make us copy what it does not own.
      if (error || !is_inside(from_home)) {
        warnings.push_back(wg::format("left out {}, which is not in {}", printable(artifact->second), home.string()));
        artifact = row.artifacts.erase(artifact);
        continue;
      }
      Path place = file.lexically_relative(target);
      if (!is_inside(place)) {
        place = prefix / from_home;
        make_folders((target / place).parent_path());
        fs::copy(file, target / place,
                 fs::copy_options::overwrite_existing | fs::copy_options::recursive | fs::copy_options::skip_symlinks);
      }
      (artifact++)->second = place.string();
    }
  }
}

}  // namespace wg::results
