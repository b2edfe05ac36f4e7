#pragma once

#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "explain/observation.hpp"
#include "model/card.hpp"
#include "sass/listing.hpp"

namespace wg::explain {

// The cubins of launches, as files for the disassembler.
class CodeStore {
 public:
  using Cubin = std::shared_ptr<const std::string>;
  using Code = std::shared_ptr<const std::vector<sass::Kernel>>;

  // In the background; take the result while the store lives. Nothing without a cubin. The future throws Error.
  std::future<std::optional<sass::Kernel>> disassemble(const Cubin& cubin, const std::string& symbol);

  // Writes a recording and its cubin into $WARPGAUGE_EXPLAIN_DIR, if that is set.
  void keep_if_asked(const std::string& benchmark, const Card& card, const Observation& launch, const Cubin& cubin);

 private:
  const Path& file_of(const Cubin& cubin);

  TemporaryFolder folder_;
  std::map<Cubin, Path> files_;
  std::map<Cubin, std::shared_future<Code>> read_whole_;
  int kept_ = 0;
};

}  // namespace wg::explain
