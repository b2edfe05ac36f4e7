#include "runner/job_runner.hpp"

#include <algorithm>
#include <set>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/interruption.hpp"
#include "base/terminal.hpp"
#include "measure/pooling.hpp"
#include "workloads/hlo/hlo_kind.hpp"
#include "workloads/hlo/variants.hpp"
#include "workloads/kind.hpp"

namespace wg::runner {

JobRunner::JobRunner(const suite::Job& job, JobPlace place)
    : job_(job),
      place_(std::move(place)),
      log_((place_.folder.empty() ? place_.scratch : place_.folder) / workloads::kind_named(job.kind).log_name) {
  for (const suite::Case& item : job.cases) {
    rows_by_name_[item.name];
    if (item.error) add_failure(item, item.status_on_error, *item.error);
  }
  std::set<Path> logs;
  for (const suite::Case& item : cases_left()) logs.insert(log_of(item));
  for (const Path& log : logs) write_file(log, "");
}

std::string JobRunner::subfolder_of(const suite::Case& item) {
  return workloads::is_variant(item) ? "/" + workloads::folder_of_variant(item) : "";
}

Path JobRunner::log_of(const suite::Case& item) const {
  return Path(log_.parent_path().string() + subfolder_of(item)) / log_.filename();
}

std::vector<suite::Case> JobRunner::cases_left() const {
  std::vector<suite::Case> left;
  for (const suite::Case& item : job_.cases) {
    const std::vector<Benchmark>& rows = rows_by_name_.at(item.name);
    if (rows.empty() || rows.back().status == Status::kOk) left.push_back(item);
  }
  return left;
}

bool JobRunner::wants_another_process() const {
  return processes_done_ < job_.settings.processes.value_or(1) && !cases_left().empty();
}

void JobRunner::run_process() {
  std::vector<suite::Case> cases = cases_left();
  if (!cases.empty() && workloads::is_variant(cases[0])) {
    // Forwards and backwards by turns, so that a steady drift cancels.
    if (processes_done_ % 2 == 1) std::ranges::reverse(cases);
    for (const suite::Case& item : cases) run_cases({item});
  } else {
    run_cases(std::move(cases));
  }
  ++processes_done_;
}

worker::WorkerReport JobRunner::start_worker(const std::vector<suite::Case>& cases) {
  worker::Request request{job_, place_.target.device, place_.target.plugin};
  request.job.cases = cases;
  if (const auto interpreter = workloads::kind_named(job_.kind).interpreter) request.python = interpreter(job_);
  if (workloads::is_variant(cases[0]))
    request.job.settings.override_with({.xla_flags = *workloads::hlo_spec_of(cases[0]).flags});
  if (processes_done_ > 0) request.job.settings.explain.reset();
  if (processes_done_ == 0 && !place_.folder.empty()) {
    request.folder = place_.folder.string() + subfolder_of(cases[0]);
    request.folder_name = place_.folder_name + subfolder_of(cases[0]);
  }
  const int64_t processes = job_.settings.processes.value_or(1);
  const auto on_progress = [&](std::string_view phase) {
    if (!place_.on_progress) return;
    const std::string variant =
        workloads::is_variant(cases[0]) ? cases[0].workload.parameters.at("variant") + ", " : "";
    const std::string process = processes > 1 ? wg::format("process {} of {}, ", processes_done_ + 1, processes) : "";
    place_.on_progress(variant + process + std::string(phase));
  };
  const int64_t start_ns = now_ns();
  worker::WorkerReport report = place_.run_worker(request, {log_of(cases[0]), on_progress});
  elapsed_ns_ += now_ns() - start_ns;
  versions_.merge(report.versions);
  return report;
}

void JobRunner::take_rows(worker::WorkerReport& report, std::vector<suite::Case>& cases) {
  // A lone benchmark reports its row early and goes on to check it, so only a sweep's rows are final as they come.
  if (report.called_off && cases.size() == 1) return;
  std::erase_if(cases, [&](const suite::Case& item) { return report.rows.contains(item.name); });
  const std::string batch = content_hash(wg::format("{} {}", epoch_ns(), now_ns()));
  for (auto& [name, row] : report.rows) {
    if (report.error && cases.empty()) row.notes.push_back("after it was timed, " + *report.error);
    if (row.rank) row.rank->batch = batch;
    rows_by_name_.at(name).push_back(std::move(row));
  }
}

bool JobRunner::run_cases(std::vector<suite::Case> cases) {
  bool hung = false;
  while (!cases.empty()) {
    throw_if_interrupted();
    worker::WorkerReport report = start_worker(cases);
    const size_t started = cases.size();
    take_rows(report, cases);
    if (report.called_off) {
      throw_if_interrupted();
      if (!cases.empty()) print_note(wg::format("{} was suspended, and starts again.", job_.name));
      continue;
    }
    const std::string error = report.error.value_or("the worker ended without a result");
    const Status status = report.timed_out ? Status::kTimeout : Status::kFailed;
    const auto blamed = std::ranges::find(cases, report.blamed, &suite::Case::name);
    hung = report.timed_out && !report.blamed;
    if (blamed != cases.end()) {
      add_failure(*blamed, status, error);
      cases.erase(blamed);
    } else if (report.died && started > 1) {
      run_each_alone(std::exchange(cases, {}));
    } else {
      for (const suite::Case& item : std::exchange(cases, {})) add_failure(item, status, error);
    }
  }
  return hung;
}

// Any of them may have ended their worker; alone, each can only cost its own row. But if the first, the last and the
// middle one all hang before their own work starts, the cause is common, and the rest need not wait out a timeout each.
void JobRunner::run_each_alone(std::vector<suite::Case> cases) {
  constexpr size_t kProbes = 3;
  if (cases.size() > kProbes) {
    const auto middle = cases.begin() + std::ssize(cases) / 2;
    std::rotate(cases.begin() + 1, middle, middle + 1);
    std::rotate(cases.begin() + 2, cases.end() - 1, cases.end());
  }
  size_t hangs = 0;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (hangs == kProbes) {
      add_failure(
          cases[i], Status::kTimeout,
          wg::format("not tried alone, since {}, {} and {} all hung before their first launch: {}", cases[0].name,
                     cases[1].name, cases[2].name, rows_by_name_.at(cases[0].name).back().error.value_or("")));
    } else if (run_cases({cases[i]}) && i < kProbes) {
      ++hangs;
    }
  }
}

void JobRunner::add_failure(const suite::Case& item, Status status, const std::string& error) {
  Benchmark& row = rows_by_name_.at(item.name).emplace_back(suite::blank_row(job_, item, place_.target.device));
  row.status = status;
  row.error = error;
}

std::vector<Benchmark> JobRunner::rows() const {
  std::vector<Benchmark> rows;
  for (const suite::Case& item : job_.cases) {
    if (processes_of(item.name) == 0) {
      Benchmark& row = rows.emplace_back(suite::blank_row(job_, item, place_.target.device));
      row.status = Status::kSkipped;
      row.error = kInterruptedReason;
      continue;
    }
    Benchmark& row = rows.emplace_back(measure::pool_processes(rows_by_name_.at(item.name)));
    if (item.error) continue;
    if (const int64_t wanted = job_.settings.processes.value_or(1); row.measured() && processes_of(item.name) < wanted)
      row.notes.push_back(
          wg::format("{} after {} of {} processes", kInterruptedReason, processes_of(item.name), wanted));
    row.elapsed_ns = static_cast<double>(elapsed_ns_) / static_cast<double>(job_.cases.size());
    if (!place_.folder.empty())
      row.artifacts["log"] = place_.folder_name + subfolder_of(item) + "/" + log_.filename().string();
  }
  return rows;
}

}  // namespace wg::runner
