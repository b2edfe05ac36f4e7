#include "explain/code_store.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "explain/recording.hpp"
#include "sass/disassembler.hpp"

namespace wg::explain {
namespace {

// The disassembler takes a third of a second to start, and about as long again for this much code.
constexpr uint64_t kSmallCodeBytes = 128 << 10;

// The last few are kept, since the rows of a sweep often come from one file.
CodeStore::Code read_whole(const Path& file, const std::string& bytes, const sass::Cubin& cubin) {
  constexpr size_t kKept = 8;
  static std::mutex mutex;
  static std::deque<std::pair<std::string, CodeStore::Code>> recent;
  const std::string hash = content_hash(bytes);
  {
    const std::scoped_lock lock(mutex);
    const auto found = std::ranges::find(recent, hash, &decltype(recent)::value_type::first);
    if (found != recent.end()) return found->second;
  }
  auto code = std::make_shared<const std::vector<sass::Kernel>>(sass::disassemble(file, cubin, cubin.kernels));
  const std::scoped_lock lock(mutex);
  recent.emplace_front(hash, code);
  if (recent.size() > kKept) recent.pop_back();
  return code;
}

}  // namespace

const Path& CodeStore::file_of(const Cubin& cubin) {
  const auto [file, is_new] = files_.try_emplace(cubin, folder_.path() / wg::format("{}.cubin", files_.size()));
  if (is_new) write_file(file->second, *cubin);
  return file->second;
}

std::future<std::optional<sass::Kernel>> CodeStore::disassemble(const Cubin& cubin, const std::string& symbol) {
  using Result = std::optional<sass::Kernel>;
  if (!cubin) return std::async(std::launch::deferred, [] { return Result(); });
  sass::Cubin facts;
  try {
    facts = sass::read_cubin(*cubin);
  } catch (const Error&) {
    std::promise<Result> failure;
    failure.set_exception(std::current_exception());
    return failure.get_future();
  }
  const Path& file = file_of(cubin);
  if (facts.code_bytes > kSmallCodeBytes)
    return std::async(std::launch::async, [=] { return Result(sass::disassemble_one(file, facts, symbol)); });
  std::shared_future<Code>& whole = read_whole_[cubin];
  if (!whole.valid()) whole = std::async(std::launch::async, [=] { return read_whole(file, *cubin, facts); });
  return std::async(std::launch::deferred, [=] { return Result(sass::kernel_among(*whole.get(), symbol)); });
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
