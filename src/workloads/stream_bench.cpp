#include "workloads/stream_bench.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "workloads/timing_options.hpp"

namespace wg::workloads {

StreamBench::StreamBench(const worker::Worker& worker) : worker_(worker), session_(timing_options(worker.settings())) {
  session_.recorder(gpu_);
  report_versions(worker, session_);
}

double StreamBench::run_as(std::string_view role, std::string_view library, Benchmark& row,
                           const std::function<void()>& work) {
  return session_.run_untimed(gpu_, role, library, row, work);
}

void StreamBench::time_cases(std::span<const suite::Case> cases,
                             const std::function<void(const suite::Case&, Candidate&)>& prepare, const Review& review) {
  std::vector<Candidate> ready;
  for (const suite::Case& item : cases) {
    worker_.begin(cases.size() > 1 ? "checking " + item.name : "checking", &item);
    Candidate candidate{worker_.blank_row(item)};
    candidate.row.gpu_uuid = gpu_.card().uuid;
    try {
      prepare(item, candidate);
    } catch (const Error& error) {
      // After a fault only a new process can use the GPU.
      if (!gpu_.usable()) throw;
      candidate.row.status = Status::kFailed;
      candidate.row.error = error.describe();
    }
    if (candidate.row.status == Status::kOk) {
      ready.push_back(std::move(candidate));
    } else {
      worker_.report(candidate.row);
    }
  }
  const size_t together = session_.interleaves() ? ready.size() : 1;
  for (size_t first = 0; first < ready.size(); first += together)
    time_together(std::span(ready).subspan(first, together), review);
  if (!session_.explains()) return;
  // Their rows have been reported already, so that a profiler's crash costs no time.
  for (Candidate& candidate : ready) {
    worker_.begin(cases.size() > 1 ? "explaining " + candidate.row.name : "explaining");
    session_.explain(gpu_, candidate, [this] { worker_.heartbeat(); });
    worker_.report(candidate.row);
  }
}

void StreamBench::time_together(std::span<Candidate> candidates, const Review& review) {
  const auto blame = [&](size_t index) {
    return &*std::ranges::find(worker_.job().cases, candidates[index].row.name, &suite::Case::name);
  };
  worker_.begin("timing", candidates.size() == 1 ? blame(0) : nullptr);
  try {
    std::function<void()> between_samples;
    if (candidates.size() > 1) between_samples = [this] { worker_.heartbeat(); };
    session_.time_on_stream(gpu_, candidates, between_samples);
  } catch (const Error&) {
    worker_.begin("timing", blame(session_.last_candidate()));
    throw;
  }
  for (Candidate& candidate : candidates) {
    review(candidate.row);
    worker_.report(candidate.row);
  }
}

Error wrong_result(const Verification& verification, std::string remedy) {
  return Error(wg::format("wrong result: it differs from {} by up to {:.3g}, which is {:.3g} times the tolerance",
                          verification.reference, verification.largest_difference, verification.tolerance_used),
               std::move(remedy));
}

std::vector<std::span<const suite::Case>> runs_of(const std::vector<suite::Case>& cases,
                                                  const std::function<std::string(const suite::Case&)>& key) {
  std::vector<std::span<const suite::Case>> runs;
  for (auto first = cases.begin(); first != cases.end(); first += runs.back().size()) {
    const std::string shared = key(*first);
    runs.emplace_back(first,
                      std::find_if(first, cases.end(), [&](const suite::Case& item) { return key(item) != shared; }));
  }
  return runs;
}

}  // namespace wg::workloads
