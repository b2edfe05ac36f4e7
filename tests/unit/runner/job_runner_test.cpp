#include "runner/job_runner.hpp"

#include "base/text.hpp"
#include "runner/synthetic_jobs.hpp"
#include "workloads/hlo/hlo_kind.hpp"
#include "workloads/hlo/variants.hpp"

namespace wg::runner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using worker::WorkerReport;

// Runs a job on workers that answer as `answer` says.
class FakeWorkers : public testing::Test {
 protected:
  std::vector<Benchmark> run(const suite::Job& job, const std::function<WorkerReport(const suite::Job&)>& answer) {
    const TemporaryFolder scratch;
    JobRunner runner(job, {.scratch = scratch.path(), .run_worker = [&](const worker::Request& request, const auto&) {
                             asked.push_back(request.job);
                             return answer(request.job);
                           }});
    while (runner.wants_another_process()) runner.run_process();
    return runner.rows();
  }

  static WorkerReport times_first(const suite::Job& job, size_t count) {
    WorkerReport report;
    for (size_t i = 0; i < count; ++i) report.rows[job.cases[i].name] = timed_row(job, job.cases[i]);
    return report;
  }

  const WorkerReport hang{.error = "no result, while compiling", .died = true, .timed_out = true};
  std::vector<suite::Job> asked;
};

TEST_F(FakeWorkers, AHangThatAllShareCostsFourTimeouts) {
  const std::vector<Benchmark> rows = run(sweep_of("s", {64}), [&](const suite::Job&) { return hang; });
  EXPECT_THAT(sizes_of(asked), ElementsAre(64, 1, 1, 1));
  EXPECT_THAT(rows, testing::Each(testing::Field(&Benchmark::status, Status::kTimeout)));
  EXPECT_THAT(*rows[5].error, HasSubstr("s/0/0, s/0/32 and s/0/63"));
}

TEST_F(FakeWorkers, SetsOfFlagsTakeTurnsForwardsAndBackwards) {
  suite::Job job = workloads::hlo_job({.name = "m", .settings = {.processes = 2, .xla_flags = {"--all"}}}, "m.hlo");
  workloads::set_variants(job, {{"a", {"--a"}}, {"b", {"--b"}}, {"none"}});
  run(job, [](const suite::Job& one) { return times_first(one, 1); });
  std::string flags;
  for (const suite::Job& each : asked) flags += join(each.settings.xla_flags, " ") + ";";
  EXPECT_EQ(flags, "--all --a;--all --b;--all;--all;--all --b;--all --a;");
}

TEST_F(FakeWorkers, VariantsThatHangInASharedPhaseCostOnlyTheirRows) {
  const std::vector<Benchmark> rows = run(sweep_of("s", {5}), [&](const suite::Job& job) {
    return job.cases[0].name <= "s/0/1" ? hang : times_first(job, job.cases.size());
  });
  for (size_t i = 0; i < rows.size(); ++i) EXPECT_EQ(rows[i].status, i < 2 ? Status::kTimeout : Status::kOk);
}

TEST_F(FakeWorkers, ASweepThatIsCalledOffKeepsItsRowsInABatchOfTheirOwn) {
  const std::vector<Benchmark> rows = run(sweep_of("s", {5}), [&](const suite::Job& job) {
    WorkerReport report = times_first(job, asked.size() == 1 ? 2 : 3);
    report.called_off = asked.size() == 1;
    return report;
  });
  EXPECT_THAT(sizes_of(asked), ElementsAre(5, 3));
  EXPECT_EQ(rows[0].rank->batch, rows[1].rank->batch);
  EXPECT_NE(rows[1].rank->batch, rows[2].rank->batch);
}

TEST_F(FakeWorkers, ALoneBenchmarkThatIsCalledOffMayNotHaveBeenChecked) {
  run(sweep_of("s", {1}), [&](const suite::Job& job) {
    WorkerReport report = times_first(job, 1);
    report.called_off = asked.size() == 1;
    return report;
  });
  EXPECT_THAT(sizes_of(asked), ElementsAre(1, 1));
}

}  // namespace
}  // namespace wg::runner
