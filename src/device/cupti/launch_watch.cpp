#include "device/cupti/launch_watch.hpp"

#include <cstring>

#include "device/cuda/cuda_api.hpp"
#include "device/cupti/profiler_api.hpp"

namespace wg::device {
namespace {

using namespace profiler;

constexpr size_t kMostParameterBytes = 32 << 10;

void copy_into(std::vector<uint32_t>& words, size_t offset, const void* bytes, size_t size) {
  words.resize(std::max(words.size(), (offset + size + 3) / 4));
  std::memcpy(reinterpret_cast<char*>(words.data()) + offset, bytes, size);
}

LaunchCall call_of(uint32_t id, const cupti::CallbackData& data) {
  LaunchCall call{data.symbol != nullptr ? data.symbol : "", data.correlation};
  if (id == kLaunchExtended || id == kLaunchExtendedPerThread) {
    const auto& given = *static_cast<const ExtendedLaunchArguments*>(data.parameters);
    call.function = given.function, call.arguments = given.arguments, call.extra = given.extra;
  } else {
    const auto* given = static_cast<const LaunchArguments*>(data.parameters);
    call.function = given->function, call.arguments = given->arguments;
    if (id == kLaunch || id == kLaunchPerThread) call.extra = given->extra;
  }
  return call;
}

}  // namespace

std::optional<std::vector<uint32_t>> LaunchCall::parameters() const {
  std::vector<uint32_t> words;
  if (arguments == nullptr) {
    // A list of tags and values, in which 1 tags a buffer and 2 its size.
    std::array<const void*, 3> tagged{};
    for (void** entry = extra; entry != nullptr && *entry != nullptr; entry += 2) {
      if (const auto tag = reinterpret_cast<uintptr_t>(*entry); tag < tagged.size()) tagged[tag] = entry[1];
    }
    if (tagged[1] == nullptr || tagged[2] == nullptr) return std::nullopt;
    copy_into(words, 0, tagged[1], std::min(*static_cast<const size_t*>(tagged[2]), kMostParameterBytes));
    return words;
  }
  // The CUDA runtime passes the handle of a library's kernel in place of a function's.
  const DynamicLibrary& library = cuda::driver().library;
  const Call<cuda::Handle, size_t, size_t*, size_t*> of_kernel{library, "cuKernelGetParamInfo", cuda::describe};
  for (const auto* place_of : {&cuda::driver().parameter_info, &of_kernel}) {
    size_t offset = 0;
    size_t size = 0;
    for (size_t i = 0; place_of->succeeds(function, i, &offset, &size); ++i)
      copy_into(words, offset, arguments[i], size);
    if (!words.empty()) return words;
  }
  return std::nullopt;
}

LaunchWatch::LaunchWatch(CuptiClient& cupti, Hooks hooks) : cupti_(cupti), hooks_(std::move(hooks)) {
  std::vector<CuptiClient::Event> events;
  for (const uint32_t id : {kLaunch, kLaunchPerThread, kLaunchCooperative, kLaunchCooperativePerThread, kLaunchExtended,
                            kLaunchExtendedPerThread})
    events.push_back({cupti::kDriverDomain, id});
  if (hooks_.with_code) events.push_back({cupti::kResourceDomain, kModuleProfiled});
  cupti.watch(std::move(events),
              [this](CuptiClient::Event event, const void* data) { on_event(event.domain, event.id, data); });
}

LaunchWatch::~LaunchWatch() { cupti_.stop_watching(); }

void LaunchWatch::check() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void LaunchWatch::on_event(uint32_t domain, uint32_t id, const void* data) {
  const std::scoped_lock lock(mutex_);
  try {
    if (domain == cupti::kResourceDomain) {
      const auto* module = static_cast<const LoadedModule*>(static_cast<const Resource*>(data)->descriptor);
      if (module != nullptr && module->cubin != nullptr)
        hooks_.with_code(module->id, {module->cubin, module->cubin_size});
      return;
    }
    const auto& call = *static_cast<const cupti::CallbackData*>(data);
    const auto& hook = call.site == cupti::kExit ? hooks_.after : hooks_.before;
    if (hook) hook(call_of(id, call));
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace wg::device
