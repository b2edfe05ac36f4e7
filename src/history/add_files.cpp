#include "history/add_files.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/parallel.hpp"
#include "base/units.hpp"
#include "results/load.hpp"

namespace wg::history {
namespace {

// Files are read outside the lock, and stored this many at a time.
constexpr size_t kFilesPerTransaction = 32;

Addition read_addition(const Path& path, const AddOptions& options) {
  Results results = results::load_run(path, results::Samples::kSkip);
  if (options.commit) results.machine.git_commit = options.commit;
  if (options.date) results.started_at = format_utc(parse_utc_s(*options.date) * kSecond);
  PackedModules modules = pack_modules(path, results);
  return {.results = std::move(results), .modules = std::move(modules)};
}

}  // namespace

void add_files(std::span<const std::string> paths, const AddOptions& options,
               const std::function<void(const AddedFile&)>& report) {
  std::optional<Store> store;
  for (size_t first = 0; first < paths.size(); first += kFilesPerTransaction) {
    std::vector<Addition> batch(std::min(kFilesPerTransaction, paths.size() - first));
    parallel_for(batch.size(), [&](size_t i) { batch[i] = read_addition(paths[first + i], options); });
    if (!store) store.emplace(options.history, sqlite::Database::Open::kCreate, options.machine);
    const std::vector<Store::Added> added = store->add(batch);
    for (size_t i = 0; i < batch.size(); ++i)
      report({paths[first + i], added[i], std::ssize(batch[i].results.benchmarks)});
  }
}

}  // namespace wg::history
