#include "history/store.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/units.hpp"
#include "history/schema.hpp"

namespace wg::history {
namespace {

using sqlite::Statement;

// The id of the row with these two values, which is added if there is none.
class Interning {
 public:
  Interning(sqlite::Database& database, std::string_view find, std::string_view insert)
      : find_(database.prepare(find)), insert_(database.prepare(insert)) {}

  int64_t id(std::string_view first, std::string_view second) {
    while (!find_.with(first, second).next()) insert_.with(first, second).next();
    return find_.integer(0);
  }

 private:
  Statement find_;
  Statement insert_;
};

std::optional<double> optional_real(const Statement& row, int column) {
  return row.is_null(column) ? std::nullopt : std::optional(row.real(column));
}

std::optional<int64_t> start_of(const Results& results) {
  if (results.started_at.empty()) return std::nullopt;
  return parse_utc_s(results.started_at);
}

}  // namespace

Store::Store(const Path& path, sqlite::Database::Open open, std::optional<std::string> machine)
    : database_(open_history(path, open)), machine_(std::move(machine)) {}

std::vector<Store::Added> Store::add(std::span<const Addition> additions) {
  sqlite::Transaction transaction(database_, sqlite::Transaction::Kind::kWrite);
  std::vector<Added> added;
  for (const Addition& addition : additions) added.push_back(add_run(addition));
  transaction.commit();
  return added;
}

Store::Added Store::add_run(const Addition& addition) {
  const Results& results = addition.results;
  const std::string fingerprint = fingerprint_of(results);
  const std::string commit = results.machine.git_commit.value_or("");
  Statement find = database_.prepare("SELECT started_s, id FROM runs WHERE fingerprint = ? AND commit_id = ?");
  const bool is_new = !find.with(fingerprint, commit).next();
  if (is_new) {
    database_.prepare("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)")
        .with(fingerprint, commit, start_of(results).value_or(epoch_ns() / kSecond), results.machine.host,
              std::ssize(results.benchmarks), std::ranges::count_if(results.benchmarks, &Benchmark::failed))
        .next();
    find.with(fingerprint, commit).next();
  }
  const Moment moment{find.integer(0), find.integer(1)};
  if (is_new) {
    database_.prepare("INSERT INTO details VALUES (?, ?)").with(moment.run, sqlite::Blob{pack_details(results)}).next();
    add_rows(addition, moment);
  } else if (addition.held.empty()) {
    database_
        .prepare(
            "UPDATE results SET good = 1 WHERE series IN (SELECT id FROM series) AND started_s = ? AND run = ? "
            "AND NOT good AND median_ns IS NOT NULL AND trust != 'untrusted'")
        .with(moment.started_s, moment.run)
        .next();
  }
  return {moment.run, is_new};
}

void Store::add_rows(const Addition& addition, Moment moment) {
  Interning series(database_, "SELECT id FROM series WHERE name = ? AND machine = ?",
                   "INSERT INTO series VALUES (NULL, ?, ?)");
  Interning setups(database_, "SELECT id FROM setups WHERE card = ? AND experiment = ?",
                   "INSERT INTO setups VALUES (NULL, ?, ?)");
  Statement insert = database_.prepare("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  const Machine& machine = addition.results.machine;
  int64_t position = 0;
  for (const Benchmark& benchmark : addition.results.benchmarks) {
    const results::Setup where = results::setup_of(benchmark, machine);
    const bool measured = benchmark.measured();
    const auto figure = [&](double Time::* member) {
      return measured ? std::optional(*benchmark.time.*member) : std::nullopt;
    };
    const bool untrusted = benchmark.trust && benchmark.trust->verdict == Verdict::kUntrusted;
    const int64_t series_id = series.id(benchmark.name, machine_of(benchmark, machine));
    insert
        .with(series_id, moment.started_s, moment.run, position++, setups.id(where.card, where.experiment),
              name_of(benchmark.status), benchmark.trust ? name_of(benchmark.trust->verdict) : "",
              figure(&Time::median_ns), figure(&Time::ci_low_ns), figure(&Time::ci_high_ns),
              measured ? compare::own_variance(*benchmark.time) : std::nullopt,
              int64_t{measured && !untrusted && !addition.held.contains(benchmark.name)})
        .next();
    if (const auto module = addition.modules.find(benchmark.name); module != addition.modules.end())
      keep_module(database_, series_id, moment.run, module->second);
  }
}

std::string Store::machine_of(const Benchmark& benchmark, const Machine& machine) const {
  if (machine_) return *machine_;
  const std::string model = results::setup_of(benchmark, machine).model;
  return model.empty() ? std::string(name_of(benchmark.device)) : model;
}

Moment Store::moment_of(const Results& results) {
  Statement find = database_.prepare(
      "SELECT started_s, id FROM runs WHERE fingerprint = ? ORDER BY commit_id = ? DESC, id DESC LIMIT 1");
  if (!find.with(fingerprint_of(results), results.machine.git_commit.value_or("")).next()) {
    return {.started_s = start_of(results).value_or(INT64_MAX)};
  }
  return {find.integer(0), find.integer(1)};
}

std::vector<StoredRun> Store::runs() {
  std::vector<StoredRun> all;
  Statement row =
      database_.prepare("SELECT id, started_s, commit_id, host, benchmarks, failed FROM runs ORDER BY 2, 1");
  while (row.next()) {
    all.push_back({row.integer(0), format_utc(row.integer(1) * kSecond), row.text(2), row.text(3), row.integer(4),
                   row.integer(5)});
  }
  return all;
}

std::vector<Series> Store::all_series() {
  std::vector<Series> all;
  Statement row = database_.prepare("SELECT id, machine, name FROM series ORDER BY name, machine");
  while (row.next()) all.push_back({row.integer(0), row.text(1), row.text(2)});
  return all;
}

std::vector<Point> Store::points(int64_t series, Moment end, int64_t limit) {
  Statement row = database_.prepare(
      "SELECT run, median_ns, own_variance, setup, position, good FROM results "
      "WHERE series = ? AND (started_s, run) < (?, ?) "
      "AND median_ns > 0 AND trust != 'untrusted' ORDER BY started_s DESC, run DESC LIMIT ?");
  std::vector<Point> found;
  for (row.with(series, end.started_s, end.run, limit); row.next();) {
    const results::Setup& where = setup(row.integer(3));
    found.push_back({row.integer(0), row.real(1), row.real(2), where.card, where.experiment,
                     static_cast<size_t>(row.integer(4)), row.integer(5) == 0});
  }
  std::ranges::reverse(found);
  return found;
}

void Store::visit_results(int64_t series, Moment end, const std::function<bool(const StoredResult&)>& visit) {
  Statement row = database_.prepare(
      "SELECT started_s, run, position, status, trust, median_ns, ci_low_ns, ci_high_ns, setup, good FROM results "
      "WHERE series = ? AND (started_s, run) < (?, ?) ORDER BY started_s DESC, run DESC");
  for (row.with(series, end.started_s, end.run); row.next();) {
    const StoredResult result{{row.integer(0), row.integer(1)},
                              static_cast<size_t>(row.integer(2)),
                              row.text(3),
                              row.text(4),
                              optional_real(row, 5),
                              optional_real(row, 6),
                              optional_real(row, 7),
                              &setup(row.integer(8)),
                              row.integer(9) != 0};
    if (!visit(result)) return;
  }
}

Results Store::details(int64_t run, std::span<const size_t> positions) {
  Statement row = database_.prepare(
      "SELECT json_lines_zstd, started_s FROM details JOIN runs ON runs.id = details.run WHERE run = ?");
  row.with(run).next();
  Results results = unpack_details(row.text(0), positions);
  results.started_at = format_utc(row.integer(1) * kSecond);
  return results;
}

std::optional<std::string> Store::module_of(const Results& run, const Benchmark& row) {
  return find_module(database_, start_of(run).value_or(0), row);
}

const OtherTimes& Store::other_times(int64_t run, size_t position) {
  std::vector<OtherTimes>& rows = other_times_[run];
  if (rows.empty()) {
    Statement row = database_.prepare("SELECT json_lines_zstd FROM details WHERE run = ?");
    row.with(run).next();
    rows = unpack_other_times(row.text(0));
  }
  return rows.at(position);
}

const results::Setup& Store::setup(int64_t id) {
  const auto [known, is_new] = setups_.try_emplace(id);
  if (is_new) {
    Statement row = database_.prepare("SELECT card, experiment FROM setups WHERE id = ?");
    if (row.with(id).next()) known->second = {.card = row.text(0), .experiment = row.text(1)};
  }
  return known->second;
}

}  // namespace wg::history
