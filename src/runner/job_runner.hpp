#pragma once

#include <functional>

#include "worker/target.hpp"
#include "worker/worker_process.hpp"

namespace wg::runner {

// Where and how one job's workers run.
struct JobPlace {
  worker::Target target;
  // For its files; empty if none are kept. `folder_name` is the path from results.json.
  Path folder;
  std::string folder_name;
  // For the log, if there is no folder.
  Path scratch;
  std::function<void(std::string_view)> on_progress;
  std::function<worker::WorkerReport(const worker::Request&, const worker::WorkerOptions&)> run_worker =
      worker::run_in_worker;
};

// Collects a job's rows from one fresh process after another.
class JobRunner {
 public:
  JobRunner(const suite::Job& job, JobPlace place);

  // False once every process has run, or every case has failed.
  bool wants_another_process() const;
  // Throws Interrupted, having kept the rows that were finished.
  void run_process();

  // A row for each case, in their order. After an interruption some rest on fewer processes, or are skipped.
  std::vector<Benchmark> rows() const;
  int64_t processes_of(const std::string& name) const { return std::ssize(rows_by_name_.at(name)); }
  const std::map<std::string, std::string>& versions() const { return versions_; }

 private:
  std::vector<suite::Case> cases_left() const;
  // From the job's folder to that of a case; empty unless it has one of its own.
  static std::string subfolder_of(const suite::Case& item);
  Path log_of(const suite::Case& item) const;
  // Starts workers until each of these cases has a row. True if the last one hung in a phase that is no case's own.
  bool run_cases(std::vector<suite::Case> cases);
  void run_each_alone(std::vector<suite::Case> cases);
  void take_rows(worker::WorkerReport& report, std::vector<suite::Case>& cases);
  worker::WorkerReport start_worker(const std::vector<suite::Case>& cases);
  void add_failure(const suite::Case& item, Status status, const std::string& error);

  const suite::Job& job_;
  JobPlace place_;
  Path log_;
  int64_t processes_done_ = 0;
  int64_t elapsed_ns_ = 0;
  std::map<std::string, std::vector<Benchmark>> rows_by_name_;
  std::map<std::string, std::string> versions_;
};

}  // namespace wg::runner
