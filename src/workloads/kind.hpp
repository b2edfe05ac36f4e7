#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "base/terminal.hpp"
#include "suite/job.hpp"
#include "suite/suite_value.hpp"
#include "worker/worker.hpp"
#include "workloads/input_files.hpp"

namespace wg::workloads {

// A kind of benchmark. A new one is a folder here and a row in kind.cpp.
struct Kind {
  std::string_view name;
  // The suite key that makes an entry this kind.
  std::string_view marker;
  // Its own suite keys, the marker included.
  std::vector<std::string_view> keys;
  bool runs_through_xla = false;
  // What the worker prints goes to this file in the job's folder.
  std::string_view log_name = "worker.log";

  // For a kind with sweeps: how many combinations an entry's lists make, without making them. Throws Error.
  size_t (*combinations)(const suite::SuiteValue& entry) = nullptr;
  // Adds the cases of a suite entry to `job`, which holds the name and the settings; may make several jobs of it.
  std::vector<suite::Job> (*plan)(const suite::SuiteValue& entry, suite::Job job) = nullptr;
  // The files that a case reads, so that --resume notices an edit. They need not exist.
  std::vector<InputFile> (*inputs)(const suite::Case& item, const suite::Settings& settings) = nullptr;
  // Optional work in the main process before any job is timed, such as compiling. It may give a case an error, and adds
  // the versions of what it used. Throws Error for a missing prerequisite.
  void (*prepare)(std::span<suite::Job* const> jobs, Progress& progress,
                  std::map<std::string, std::string>& versions) = nullptr;
  // Runs in the worker process.
  void (*run)(worker::Worker& worker) = nullptr;
  // For a kind whose worker lives in a Python: that interpreter.
  Path (*interpreter)(const suite::Job& job) = nullptr;
};

// The first whose marker an entry has is its kind.
const std::vector<Kind>& all_kinds();
const Kind& kind_named(std::string_view name);

}  // namespace wg::workloads
