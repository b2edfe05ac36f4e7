#include "history/modules.hpp"

#include "history/details.hpp"
#include "results/kept_module.hpp"

namespace wg::history {

PackedModules pack_modules(const Path& place, const Results& results) {
  PackedModules modules;
  for (const Benchmark& row : results.benchmarks) {
    if (const auto text = row.measured() ? results::kept_module_text(place, row) : std::nullopt)
      modules[row.name] = pack_text(*text);
  }
  return modules;
}

void keep_module(sqlite::Database& database, int64_t series, int64_t run, std::string_view packed) {
  database.execute(
      "CREATE TABLE IF NOT EXISTS modules (series INTEGER NOT NULL REFERENCES series, "
      "run INTEGER NOT NULL REFERENCES runs, text_zstd BLOB NOT NULL, PRIMARY KEY (series, run))");
  database.prepare("INSERT INTO modules VALUES (?, ?, ?)").with(series, run, sqlite::Blob{packed}).next();
  // The last good result is the next baseline, and the one before it is its own. A held one may be accepted later.
  database
      .prepare(
          "DELETE FROM modules WHERE series = ?1 "
          "AND run NOT IN (SELECT run FROM results WHERE series = ?1 AND good ORDER BY started_s DESC, run DESC LIMIT "
          "2) "
          "AND run NOT IN (SELECT run FROM results WHERE series = ?1 ORDER BY started_s DESC, run DESC LIMIT 1)")
      .with(series)
      .next();
}

std::optional<std::string> find_module(sqlite::Database& database, int64_t started_s, const Benchmark& row) {
  if (!database.prepare("SELECT 1 FROM sqlite_master WHERE name = 'modules'").with().next()) return std::nullopt;
  sqlite::Statement found = database.prepare(
      "SELECT text_zstd FROM series JOIN results ON results.series = series.id "
      "JOIN modules ON modules.series = series.id AND modules.run = results.run "
      "WHERE name = ? AND started_s = ? AND median_ns = ?");
  if (!found.with(row.name, started_s, row.time->median_ns).next()) return std::nullopt;
  return details_text(found.text(0));
}

}  // namespace wg::history
