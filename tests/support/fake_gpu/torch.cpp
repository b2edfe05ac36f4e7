// PyTorch as its observers see it: the names that libtorch_cpu.so exports, and the layouts behind them. It can multiply
// two matrices, run that product's backward pass, and wait for a result.
#include <cuda.h>

#include <array>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

extern "C" void fake_launch(const char* name, uint64_t duration_ns, void* stream);

// NOLINTBEGIN(readability-identifier-naming)
namespace c10 {

struct IntArrayRef {
  const int64_t* data;
  size_t size;
};

struct TensorImpl {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  IntArrayRef strides_custom() const;
};

struct IValue {
  const TensorImpl* tensor;
  uint32_t tag = 1;
  bool isTensorList() const;
  bool isIntList() const;
};

IntArrayRef TensorImpl::strides_custom() const {
  if (strides.size() != sizes.size()) throw std::runtime_error("this tensor has no strides");
  return {strides.data(), strides.size()};
}

bool IValue::isTensorList() const { return false; }
bool IValue::isIntList() const { return false; }

namespace impl {
struct TorchDispatchModeTLS {
  static int64_t stack_len();
};
int64_t TorchDispatchModeTLS::stack_len() { return 0; }
}  // namespace impl
}  // namespace c10

namespace at {

enum Scope : uint8_t { kFunction = 0, kBackward = 1, kUser = 7 };

struct RecordFunction;
struct ObserverContext {
  virtual ~ObserverContext() = default;
};

struct RecordFunctionCallback {
  std::unique_ptr<ObserverContext> (*start)(const RecordFunction&);
  void (*end)(const RecordFunction&, ObserverContext*);
  double sampling_probability;
  std::array<bool, 10> scopes;
  std::array<bool, 3> needs;
};

std::map<uint64_t, RecordFunctionCallback>& observers = *new std::map<uint64_t, RecordFunctionCallback>;

uint64_t addGlobalCallback(RecordFunctionCallback callback) {
  static uint64_t last = 0;
  return observers[++last] = callback, last;
}
void removeCallback(uint64_t handle) { observers.erase(handle); }

struct RecordFunction {
  RecordFunction(Scope scope, const char* label, const std::vector<c10::IValue>& values = {}, int64_t number = -1)
      : sequence(number), inputs(values.data()), input_count(values.size()), function(label) {
    for (const auto& [handle, observer] : observers) {
      if (!observer.scopes[scope]) continue;
      started.emplace_back(observer, nullptr);
      try {
        started.back().second = observer.start(*this);
      } catch (const std::runtime_error& error) {
        std::puts(error.what());
      }
    }
  }
  virtual ~RecordFunction() {
    for (const auto& [observer, context] : started) observer.end(*this, context.get());
  }
  const char* name() const;

  std::array<char, 96> step_callbacks{};
  bool called_start_callbacks = true;
  std::array<void*, 6> contexts{};
  std::variant<std::string, const void*> function_or_schema;
  int64_t sequence;
  const c10::IValue* inputs;
  size_t input_count;
  const char* function;
  std::vector<std::pair<RecordFunctionCallback, std::unique_ptr<ObserverContext>>> started;
};

const char* RecordFunction::name() const { return function; }

}  // namespace at

namespace torch::profiler::impl {

std::vector<std::vector<int64_t>> inputSizes(const at::RecordFunction& op, bool /*flatten*/) {
  std::vector<std::vector<int64_t>> sizes(op.input_count);
  for (size_t i = 0; i < op.input_count; ++i) sizes[i] = op.inputs[i].tensor->sizes;
  return sizes;
}

std::vector<std::string> inputTypes(const at::RecordFunction& op) {
  return std::vector<std::string>(op.input_count, "c10::BFloat16");
}
std::string ivalueToStr(const c10::IValue& /*value*/, bool /*quoted*/) { return "[]"; }

}  // namespace torch::profiler::impl
// NOLINTEND(readability-identifier-naming)

namespace {

void multiply(int64_t m, int64_t n, int64_t k, uint64_t duration_ns, int64_t sequence) {
  const c10::TensorImpl left{{m, k}, {k, 1}};
  const c10::TensorImpl right{{k, n}, {n, 1}};
  const at::RecordFunction outer(at::kFunction, "aten::matmul", {{&left}, {&right}}, sequence);
  const at::RecordFunction inner(at::kFunction, "aten::mm", {{&left}, {&right}}, sequence);
  fake_launch("gemm", duration_ns, nullptr);
  fake_launch("split_k_sum", 1000, nullptr);
}

}  // namespace

extern "C" {

void matmul(int m, int n, int k, int duration_ns, int sequence) { multiply(m, n, k, duration_ns, sequence); }

void backward(int m, int n, int k, int duration_ns, int sequence) {
  const c10::TensorImpl gradient{{m, n}, {n, 1}};
  const at::RecordFunction node(at::kBackward, "MmBackward0", {{&gradient}}, sequence);
  multiply(m, k, n, duration_ns, -1);
}

void nested_relu() {
  const c10::TensorImpl nested{{2, 3}, {}};
  const at::RecordFunction op(at::kFunction, "aten::relu", {{&nested}});
  fake_launch("relu", 2000, nullptr);
}

void item() {
  const at::RecordFunction op(at::kFunction, "aten::item");
  cuCtxSynchronize();
}

void record_function(const char* name, void (*body)()) {
  const at::RecordFunction range(at::kUser, name);
  body();
}

int observer_count() { return static_cast<int>(at::observers.size()); }
}
