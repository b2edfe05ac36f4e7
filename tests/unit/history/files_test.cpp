#include <gmock/gmock.h>

#include "compare/sides.hpp"
#include "contents/contents.hpp"
#include "history/add_files.hpp"
#include "history/baseline.hpp"
#include "history/comparing.hpp"
#include "history/selection.hpp"
#include "model/result_json.hpp"

namespace wg::history {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Open = sqlite::Database::Open;

Results run_on(int day, double ns) {
  const Time time{.median_ns = ns, .process_medians_ns = {ns * 0.999, ns, ns, ns, ns * 1.001}};
  return {.started_at = "2026-01-0" + std::to_string(day) + "T00:00:00Z",
          .benchmarks = {{.name = "broken", .status = Status::kFailed}, {.name = "sound", .time = time}}};
}

class HistoryFiles : public testing::Test {
 protected:
  std::string file(const std::string& name, std::string_view content) {
    write_file(folder_.path() / name, content);
    return folder_.path() / name;
  }
  std::string saved(const Results& results) { return file(std::to_string(files_++), results_text(results)); }
  std::string trace() {
    return file("trace", R"({"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 1,
                             "dur": 2, "args": {"device": 0, "stream": 7}}]})");
  }
  Path history() const { return folder_.path() / "history"; }

 private:
  TemporaryFolder folder_;
  int files_ = 0;
};

TEST_F(HistoryFiles, SidesInTheWrongOrderAreNoticedUnlessTheyTookTurns) {
  const auto swapped = [](const std::vector<std::string>& paths) {
    return compare::load_sides(paths, results::Samples::kSkip).seem_swapped();
  };
  Results later = run_on(2, 100);
  EXPECT_FALSE(swapped({saved(later)}));
  EXPECT_FALSE(swapped({saved(run_on(1, 100)), saved(later)}));
  EXPECT_TRUE(swapped({saved(later), saved(run_on(1, 100))}));
  later.interleaving = "a";
  EXPECT_FALSE(swapped({saved(later), saved(run_on(1, 100))}));
}

TEST_F(HistoryFiles, ATraceIsComparedOnlyWithATrace) {
  const compare::Sides sides = compare::load_sides({trace(), trace()}, results::Samples::kSkip);
  EXPECT_EQ(sides.old->benchmarks.at(0).time->median_ns, 2000);
  const std::string run = saved(run_on(1, 100));
  for (const auto& paths : std::vector<std::vector<std::string>>{{trace()}, {trace(), run}, {run, trace()}})
    EXPECT_THAT([&] { compare::load_sides(paths, results::Samples::kSkip); }, ThrowsMessage<Error>(HasSubstr("only")));
}

TEST_F(HistoryFiles, EachFileIsAddedOnceAcrossBatches) {
  std::vector<std::string> paths;
  paths.reserve(35);
  for (int i = 0; i < 35; ++i) paths.push_back(saved(run_on(1, 100 + i % 34)));
  std::vector<AddedFile> added;
  add_files(paths, {.history = history(), .commit = "abc", .date = "2025-03-04"},
            [&](const AddedFile& one) { added.push_back(one); });
  ASSERT_EQ(added.size(), 35);
  for (size_t i = 0; i < added.size(); ++i) {
    EXPECT_EQ(added[i].path, paths[i]);
    EXPECT_EQ(added[i].added.is_new, i < 34);
  }
  EXPECT_EQ(added[34].added.run, added[0].added.run);
  const std::vector<StoredRun> runs = Store(history(), Open::kExisting).runs();
  ASSERT_EQ(runs.size(), 34);
  EXPECT_EQ(runs[33].commit, "abc");
  EXPECT_EQ(runs[33].started_at, "2025-03-04T00:00:00Z");
}

TEST_F(HistoryFiles, ABadFileCreatesNoHistory) {
  const std::vector<std::string> paths = {saved(run_on(1, 100)), file("bad", "{")};
  EXPECT_THROW(add_files(paths, {.history = history()}, [](const AddedFile&) {}), Error);
  EXPECT_FALSE(is_file(history()));
}

TEST_F(HistoryFiles, ARecordedSlowdownDoesNotBecomeTheBaseline) {
  Store store(history(), Open::kCreate);
  EXPECT_FALSE(trends_for(store, run_on(1, 100), 0.005));
  const auto judge = [&](const Results& current) {
    Comparison comparison = compare_with_history(store, baseline_from(store, current, {}), current, {});
    record_compared(store, current, {}, comparison);
    return comparison;
  };
  EXPECT_THAT(judge(run_on(1, 100)).old_name, HasSubstr("nothing"));
  for (const int day : {2, 3}) {
    const Comparison comparison = judge(run_on(day, 200));
    EXPECT_EQ(comparison.verdict, Outcome::kSlower);
    EXPECT_EQ(comparison.old_name, "the history's run of 2026-01-01T00:00:00Z");
  }
  EXPECT_THAT(trends_for(store, run_on(4, 100), 0.005)->benchmarks.at(0).medians_ns, ElementsAre(100, 200, 200));
}

TEST_F(HistoryFiles, ASeriesThatOnlyFailedTakesNoOthersTrend) {
  Store store(history(), Open::kCreate);
  const Addition addition{run_on(1, 100)};
  store.add({&addition, 1});
  std::map<std::string, std::vector<double>> medians;
  visit_series(store, store.all_series(), 0.005, [&](const Trend& trend, const std::vector<HistoryEntry>& entries) {
    EXPECT_EQ(entries.at(0).name, trend.name);
    medians[trend.name] = trend.medians_ns;
  });
  EXPECT_EQ(medians, (decltype(medians){{"broken", {}}, {"sound", {100}}}));
}

TEST(SelectSeries, TakesAnyPatternOfEachListAndRefusesOneThatMatchesNothing) {
  const auto ids = [](const std::vector<std::string>& machines, const std::vector<std::string>& names) {
    std::vector<int64_t> found;
    for (const Series& one :
         select_series({{1, "H100", "gemm"}, {2, "A100", "gemm"}, {3, "A100", "softmax"}}, machines, names))
      found.push_back(one.id);
    return found;
  };
  EXPECT_THAT(ids({}, {}), ElementsAre(1, 2, 3));
  EXPECT_THAT(ids({"A*"}, {"ge?m", "softmax"}), ElementsAre(2, 3));
  EXPECT_THAT(ids({}, {"gemm"}), ElementsAre(1, 2));
  EXPECT_THAT([&] { ids({"H100"}, {"softmax"}); }, ThrowsMessage<Error>(HasSubstr("no benchmark 'softmax'")));
  EXPECT_THAT([&] { ids({"100"}, {}); }, ThrowsMessage<Error>(HasSubstr("no machine '100'")));
}

TEST_F(HistoryFiles, ContentIsToldByItsStart) {
  using contents::Content;
  using contents::content_of;
  const Store created(history(), Open::kCreate);
  EXPECT_EQ(content_of(history()), Content::kHistory);
  EXPECT_EQ(content_of(trace()), Content::kTrace);
  EXPECT_EQ(content_of(Path(file("results.json", results_text(run_on(1, 100)))).parent_path()), Content::kResults);
  EXPECT_EQ(content_of(file("a", "// b\nHloModule m\n")), Content::kModule);
  EXPECT_EQ(content_of(file("a", "version = 1\n# b\n[[benchmark]]\n")), Content::kSuite);
  for (const char* doubtful : {"", "{}", "building\nHloModule m\n", "\x1f\x8b cut", "\x12\x01z"})
    EXPECT_EQ(content_of(file("a", doubtful)), std::nullopt) << doubtful;
  EXPECT_EQ(content_of("-"), std::nullopt);
}

}  // namespace
}  // namespace wg::history
