#include "runner/row_store.hpp"

#include "base/format.hpp"
#include "measure/ranking.hpp"

namespace wg::runner {
namespace {

std::filesystem::file_time_type time_of_writing(const Path& file) {
  std::error_code absent;
  return std::filesystem::last_write_time(file, absent);
}

}  // namespace

RowStore::RowStore(const std::vector<suite::Job>& jobs) {
  for (const suite::Job& job : jobs) {
    for (const suite::Case& item : job.cases) order_.push_back(item.name);
  }
}

void RowStore::take_over(CarriedRows carried, const Path& folder, const std::string& host) {
  rows_ = std::move(carried);
  folder_ = folder;
  const auto add_host = [&](Benchmark& row) {
    if (!row.host && !host.empty()) row.host = host;
  };
  for (auto& [name, row] : rows_.finished) add_host(row);
  for (Benchmark& row : rows_.others) add_host(row);
  for (auto& [name, row] : rows_.outdated) {
    add_host(row);
    for (const auto& [key, file] : row.artifacts) written_at_[file] = time_of_writing(folder_ / file);
  }
}

std::set<std::string> RowStore::folders_in_use() const {
  std::set<std::string> folders;
  const auto add_folders = [&](const Benchmark& row) {
    for (const auto& [key, file] : row.artifacts) folders.insert(file.substr(0, file.find('/')));
  };
  for (const auto& [name, row] : rows_.finished) add_folders(row);
  for (const Benchmark& row : rows_.others) add_folders(row);
  return folders;
}

void RowStore::add(Benchmark row) {
  const std::string name = row.name;
  if (row.measured() || !rows_.outdated.contains(name)) {
    rows_.finished[name] = std::move(row);
  } else if (row.failed()) {
    hidden_failures_.push_back(wg::format("{} failed, and keeps its earlier row: {}", name, row.error.value_or("")));
  }
}

std::vector<Benchmark> RowStore::rows() const {
  std::vector<Benchmark> rows;
  for (const std::string& name : order_) {
    if (const auto finished = rows_.finished.find(name); finished != rows_.finished.end()) {
      rows.push_back(finished->second);
    } else if (const auto outdated = rows_.outdated.find(name); outdated != rows_.outdated.end()) {
      std::erase_if(rows.emplace_back(outdated->second).artifacts, [&](const auto& artifact) {
        return time_of_writing(folder_ / artifact.second) != written_at_.at(artifact.second);
      });
    }
  }
  rows.insert(rows.end(), rows_.others.begin(), rows_.others.end());
  measure::rank_candidates(rows);
  return rows;
}

}  // namespace wg::runner
