#pragma once

#include <cstddef>
#include <cstdint>

// The part of CUPTI's range profiler, which came with CUDA 12.6, and of its PC sampling that we use. Each struct begins
// with its own size, up to the end of its last member.
namespace wg::device::profiler {

constexpr int kHardwareBusy = 26;
constexpr int kNoPrivileges = 35;

constexpr uint32_t kUserRange = 2;
constexpr uint32_t kUserReplay = 3;

constexpr uint32_t kModuleProfiled = 8;
constexpr uint32_t kLaunch = 307;
constexpr uint32_t kLaunchPerThread = 442;
constexpr uint32_t kLaunchCooperative = 477;
constexpr uint32_t kLaunchCooperativePerThread = 478;
constexpr uint32_t kLaunchExtended = 652;
constexpr uint32_t kLaunchExtendedPerThread = 653;

constexpr uint32_t kSamplingPeriod = 1;
constexpr uint32_t kStallReasons = 2;
constexpr uint32_t kHardwareBufferSize = 4;
constexpr uint32_t kCollectionMode = 5;
constexpr uint32_t kStartAndStop = 6;
constexpr uint32_t kDataBuffer = 8;
constexpr uint64_t kContinuous = 1;
constexpr size_t kReasonNameBytes = 128;

struct Resource {
  void* context;
  void* stream;
  const void* descriptor;
};

struct LoadedModule {
  uint32_t id;
  size_t cubin_size;
  const char* cubin;
};

// A cooperative launch ends before `extra`.
struct LaunchArguments {
  void* function;
  uint32_t shape[7];
  void* stream;
  void** arguments;
  void** extra;
};

struct ExtendedLaunchArguments {
  const void* config;
  void* function;
  void** arguments;
  void** extra;
};

// For each call that takes only a context, a profiler or a host object.
struct OnHandle {
  size_t size = sizeof(OnHandle);
  void* reserved = nullptr;
  void* handle = nullptr;
};

struct Initialize {
  size_t size = sizeof(Initialize);
  void* reserved = nullptr;
};

struct ChipName {
  size_t size = sizeof(ChipName);
  void* reserved = nullptr;
  size_t device = 0;
  const char* name = nullptr;
};

// For each call that takes a handle and an array of bytes, or only tells its size.
struct Image {
  size_t size = sizeof(Image);
  void* reserved = nullptr;
  void* handle = nullptr;
  size_t image_size = 0;
  uint8_t* image = nullptr;
};

struct HostInitialize {
  size_t size = sizeof(HostInitialize);
  void* reserved = nullptr;
  uint32_t type = 0;
  const char* chip = nullptr;
  const uint8_t* availability = nullptr;
  void* host = nullptr;
};

struct MetricProperties {
  size_t size = offsetof(MetricProperties, type) + sizeof type;
  void* reserved = nullptr;
  void* host = nullptr;
  const char* name = nullptr;
  const char* texts[3] = {};
  uint32_t type = 0;
};

struct AddMetrics {
  size_t size = sizeof(AddMetrics);
  void* reserved = nullptr;
  void* host = nullptr;
  const char** names = nullptr;
  size_t count = 0;
};

// For each call that takes a handle and tells a number.
struct Number {
  size_t size = sizeof(Number);
  void* reserved = nullptr;
  void* handle = nullptr;
  size_t number = 0;
};

struct Passes {
  size_t size = sizeof(Passes);
  void* reserved = nullptr;
  size_t image_size = 0;
  const uint8_t* image = nullptr;
  size_t count = 0;
};

struct Evaluate {
  size_t size = sizeof(Evaluate);
  void* reserved = nullptr;
  void* host = nullptr;
  const uint8_t* data = nullptr;
  size_t data_size = 0;
  size_t range = 0;
  const char** names = nullptr;
  size_t count = 0;
  double* values = nullptr;
};

struct Enable {
  size_t size = sizeof(Enable);
  void* reserved = nullptr;
  void* context = nullptr;
  void* profiler = nullptr;
};

struct DataSize {
  size_t size = sizeof(DataSize);
  void* reserved = nullptr;
  void* profiler = nullptr;
  const char** names = nullptr;
  size_t count = 0;
  size_t ranges = 0;
  uint32_t nodes = 0;
  size_t data_size = 0;
};

struct SetConfig {
  size_t size = offsetof(SetConfig, target_level) + sizeof target_level;
  void* reserved = nullptr;
  void* profiler = nullptr;
  size_t config_size = 0;
  const uint8_t* config = nullptr;
  size_t data_size = 0;
  uint8_t* data = nullptr;
  uint32_t range_mode = kUserRange;
  uint32_t replay_mode = kUserReplay;
  size_t ranges = 0;
  uint16_t levels = 1;
  uint16_t least_level = 1;
  size_t pass = 0;
  uint16_t target_level = 1;
};

struct Stop {
  size_t size = offsetof(Stop, is_last_pass) + sizeof is_last_pass;
  void* reserved = nullptr;
  void* profiler = nullptr;
  size_t pass = 0;
  size_t target_level = 0;
  uint8_t is_last_pass = 0;
};

struct PushRange {
  size_t size = sizeof(PushRange);
  void* reserved = nullptr;
  void* profiler = nullptr;
  const char* name = nullptr;
};

struct DataInfo {
  size_t size = sizeof(DataInfo);
  void* reserved = nullptr;
  const uint8_t* data = nullptr;
  size_t data_size = 0;
  size_t ranges = 0;
};

struct RangeInfo {
  size_t size = sizeof(RangeInfo);
  void* reserved = nullptr;
  const uint8_t* data = nullptr;
  size_t data_size = 0;
  size_t range = 0;
  const char* delimiter = "/";
  const char* name = nullptr;
};

// For each call that takes a context and fills in something of ours.
struct Query {
  size_t size = sizeof(Query);
  void* reserved = nullptr;
  void* context = nullptr;
  void* answer = nullptr;
};

struct ReasonNames {
  size_t size = sizeof(ReasonNames);
  void* reserved = nullptr;
  void* context = nullptr;
  size_t count = 0;
  uint32_t* indices = nullptr;
  char** names = nullptr;
};

struct SamplingAttribute {
  uint32_t type = 0;
  int status = 0;
  uint64_t values[3] = {};
};

struct SamplingConfig {
  size_t size = sizeof(SamplingConfig);
  void* reserved = nullptr;
  void* context = nullptr;
  size_t count = 0;
  SamplingAttribute* attributes = nullptr;
};

struct ReasonSamples {
  uint32_t index = 0;
  uint32_t samples = 0;
};

struct SampledPc {
  size_t size = sizeof(SampledPc);
  uint64_t cubin_crc = 0;
  uint64_t offset = 0;
  uint32_t function_index = 0;
  uint32_t padding = 0;
  char* function = nullptr;
  size_t reason_count = 0;
  ReasonSamples* reasons = nullptr;
  uint32_t correlation = 0;
};

struct SamplingData {
  size_t size = sizeof(SamplingData);
  size_t capacity = 0;
  uint64_t samples = 0;
  uint64_t dropped = 0;
  size_t count = 0;
  size_t remaining = 0;
  uint64_t range = 0;
  SampledPc* pcs = nullptr;
  uint64_t others_samples = 0;
  uint8_t was_full = 0;
};

}  // namespace wg::device::profiler
