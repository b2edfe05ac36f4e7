#include "runner/fingerprint.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/json_fields.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "workloads/kind.hpp"

namespace wg::runner {
namespace {

constexpr char kFingerprintSeparator = '.';
// Version 0.1.0 cut a sweep after every so many cases.
constexpr size_t kCasesInOldPart = 64;

std::vector<workloads::InputFile> inputs_of(const suite::Job& job, const suite::Case& item) {
  return workloads::kind_named(job.kind).inputs(item, job.settings);
}

std::string settings_hash(suite::Settings settings, int64_t processes) {
  // More time is the usual cure for a timeout, and does not bear on the rows that needed none.
  settings.timeout_ns.reset();
  settings.processes = processes;
  return content_hash(compact_json_text(to_json_value(settings)) + environment("XLA_FLAGS").value_or(""));
}

std::string old_hash(suite::Job job) {
  job.settings.timeout_ns.reset();
  std::string text = compact_json_text(to_json_value(job)) + environment("XLA_FLAGS").value_or("");
  const std::optional<std::string>& file = job.cases.front().workload.file;
  if (file && is_file(*file)) text += try_read_file(*file).value_or("");
  return content_hash(text);
}

// Whether version 0.1.0 would give this hash to the job that held these cases: all of their part, or under --filter
// just they.
bool matches_old_hash(const std::string& hash, const suite::Job& job, const std::vector<const suite::Case*>& cases) {
  const size_t part = static_cast<size_t>(cases.front() - job.cases.data()) / kCasesInOldPart;
  std::vector<std::string> names{job.name};
  if (job.cases.size() > kCasesInOldPart) {
    const std::string label = wg::format("/part{}", part + 1);
    // With both modes, the mode came after the part.
    names = {job.name + label, std::string(job.name).insert(std::min(job.name.rfind('/'), job.name.size()), label)};
  }
  suite::Job whole{.kind = job.kind, .tags = job.tags, .only_on = job.only_on, .settings = job.settings};
  suite::Job filtered = whole;
  whole.cases.assign(job.cases.begin() + part * kCasesInOldPart,
                     job.cases.begin() + std::min(job.cases.size(), (part + 1) * kCasesInOldPart));
  for (const suite::Case* item : cases) filtered.cases.push_back(*item);
  return std::ranges::any_of(names, [&](const std::string& name) {
    whole.name = filtered.name = name;
    return old_hash(whole) == hash || old_hash(filtered) == hash;
  });
}

// Unlike the time of modification, this one cannot be set, and a file that is moved into place gets a new one.
std::string last_status_change(const Path& file) {
  struct stat status{};
  return format_utc(stat(file.c_str(), &status) == 0 ? status.st_ctime * kSecond : epoch_ns());
}

std::string hash_of_files(const workloads::InputFile& input) {
  std::string hashes;
  // A program may be one that can be run and not read.
  for (const Path& file : files_behind(input))
    hashes += access(file.c_str(), R_OK) == 0 ? file_hash(file) : last_status_change(file);
  return content_hash(hashes);
}

}  // namespace

Fingerprints::Fingerprints(std::vector<suite::Job> suite) : suite_(std::move(suite)) {
  for (const suite::Job& job : suite_) {
    for (const suite::Case& item : job.cases) entries_[item.name] = {&job, &item};
  }
}

const std::string& Fingerprints::hash_of(const workloads::InputFile& input) {
  const auto [known, is_new] = hashes_.try_emplace(input);
  return is_new ? known->second = hash_of_files(input) : known->second;
}

std::optional<std::string> Fingerprints::of(const std::string& name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return std::nullopt;
  return of(name, found->second.job->settings.processes.value_or(1));
}

std::string Fingerprints::planned(const std::string& name, int64_t processes) {
  const auto [job, item] = entries_.at(name);
  const auto [known, is_new] = work_hashes_.try_emplace(name);
  if (is_new) {
    std::string work = compact_json_text(to_json_value(item->workload)) + item->spec;
    for (const workloads::InputFile& input : inputs_of(*job, *item)) {
      if (!input.may_be_output) work += hash_of(input);
    }
    known->second = content_hash(work);
  }
  return known->second + kFingerprintSeparator + settings_hash(job->settings, processes);
}

std::string Fingerprints::of(const std::string& name, int64_t processes) {
  const auto [job, item] = entries_.at(name);
  std::string left;
  for (const workloads::InputFile& input : inputs_of(*job, *item)) {
    if (input.may_be_output) left += hash_of_files(input);
  }
  return planned(name, processes) + (left.empty() ? "" : kFingerprintSeparator + content_hash(left));
}

void Fingerprints::add_to(std::vector<Assignment>& plan) {
  for (Assignment& assignment : plan) {
    if (const auto found = entries_.find(assignment.name); found != entries_.end())
      assignment.recipe = planned(assignment.name, found->second.job->settings.processes.value_or(1));
  }
}

bool Fingerprints::is_untouched(const Entry& entry, const std::string& since,
                                std::map<workloads::InputFile, bool>& known) const {
  return std::ranges::all_of(inputs_of(*entry.job, *entry.item), [&](const workloads::InputFile& input) {
    const auto [answer, is_new] = known.try_emplace(input);
    if (!is_new) return answer->second;
    return answer->second = std::ranges::all_of(files_behind(input), [&](const Path& file) {
             return file.string() == entry.item->workload.file || last_status_change(file) < since;
           });
  });
}

void Fingerprints::migrate(Results& earlier) {
  std::map<std::string, std::vector<Benchmark*>> old_jobs;
  for (Benchmark& row : earlier.benchmarks) {
    if (row.recipe && row.recipe->find(kFingerprintSeparator) == std::string::npos && entries_.contains(row.name))
      old_jobs[*row.recipe].push_back(&row);
  }
  std::map<workloads::InputFile, bool> untouched;
  for (const auto& [hash, rows] : old_jobs) {
    std::vector<const suite::Case*> cases;
    for (const Benchmark* row : rows) cases.push_back(entries_.at(row->name).item);
    const suite::Job* job = entries_.at(rows.front()->name).job;
    if (!matches_old_hash(hash, *job, cases)) continue;
    for (Benchmark* row : rows) {
      const Entry& entry = entries_.at(row->name);
      if (entry.job != job || !is_untouched(entry, earlier.started_at, untouched)) continue;
      if (row->rank) row->rank->batch = hash;
      row->recipe = of(row->name);
    }
  }
}

void Fingerprints::relabel(Benchmark& row) const {
  const auto [job, item] = entries_.at(row.name);
  row.tags = job->tags;
  if (item->rank_group)
    row.rank = Rank{
        .group = *item->rank_group, .batch = row.rank ? row.rank->batch : std::nullopt, .baseline = item->baseline};
}

bool is_other_work(std::string_view fingerprint, std::string_view other) {
  const auto without_settings = [](std::string_view whole) {
    std::vector<std::string_view> parts = split(whole, kFingerprintSeparator);
    if (parts.size() > 1) parts.erase(parts.begin() + 1);
    return parts;
  };
  return fingerprint.find(kFingerprintSeparator) != std::string_view::npos &&
         without_settings(fingerprint) != without_settings(other);
}

}  // namespace wg::runner
