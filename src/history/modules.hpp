#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/sqlite.hpp"
#include "model/result.hpp"

// The optimised modules of the latest results, so that a comparison with the history can say which instructions
// changed. Their table is made when the first one comes.
namespace wg::history {

// Compressed, by benchmark.
using PackedModules = std::map<std::string, std::string, std::less<>>;

// Those that lie beside this results file, or in this folder.
PackedModules pack_modules(const Path& place, const Results& results);

// Within the transaction that added the run. Drops those that no comparison is likely to need again.
void keep_module(sqlite::Database& database, int64_t series, int64_t run, std::string_view packed);

// Of a row that came from the history, whose run started at `started_s`.
std::optional<std::string> find_module(sqlite::Database& database, int64_t started_s, const Benchmark& row);

}  // namespace wg::history
