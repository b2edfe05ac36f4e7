#include "explain/code_store.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "explain/recording.hpp"
#include "sass/disassembler.hpp"

namespace wg::explain {

std::future<std::optional<sass::Kernel>> CodeStore::disassemble(const Cubin& cubin, const std::string& symbol) {
  if (!cubin) return std::async(std::launch::deferred, [] { return std::optional<sass::Kernel>(); });
  const auto [file, is_new] = files_.try_emplace(cubin, folder_.path() / wg::format("{}.cubin", files_.size()));
  if (is_new) write_file(file->second, *cubin);
  return std::async(std::launch::async, [cubin, symbol, path = file->second] {
    return std::optional(sass::disassemble_one(path, sass::read_cubin(*cubin), symbol));
  });
}

void CodeStore::keep_if_asked(const std::string& benchmark, const Card& card, const Observation& launch,
                              const Cubin& cubin) {
  const std::optional<std::string> folder = environment("WARPGAUGE_EXPLAIN_DIR");
  if (!folder) return;
  Recording recording{card, launch};
  if (cubin) {
    recording.cubin = content_hash(*cubin) + ".cubin";
    write_file(Path(*folder) / *recording.cubin, *cubin);
  }
  write_file(Path(*folder) / wg::format("{}.{}.json", safe_file_name(benchmark), kept_++), recording_text(recording));
}

}  // namespace wg::explain
