#include "record/injected/torch_ops.hpp"

#include <unwind.h>

#include <unordered_set>
#include <utility>

#include "record/injected/launches.hpp"
#include "record/injected/log.hpp"
#include "record/injected/python_frames.hpp"
#include "record/injected/symbols.hpp"
#include "record/injected/torch_arguments.hpp"

namespace wg::injected {
namespace {

uint64_t (*add_observer)(torch::Callback) = nullptr;
void (*remove_observer)(uint64_t) = nullptr;
const char* (*op_name)(const torch::RecordFunction*) = nullptr;
int64_t (*dispatch_modes)() = nullptr;
bool knows_arguments = false;
std::array<uint64_t, 3> observers{};

// More than half of all ops only make a view or allocate.
bool never_launches(std::string_view name) {
  static const auto* const kNames = new std::unordered_set<std::string_view>{
      "aten::as_strided", "aten::view",       "aten::_unsafe_view",  "aten::t",       "aten::transpose",
      "aten::permute",    "aten::expand",     "aten::slice",         "aten::select",  "aten::narrow",
      "aten::unsqueeze",  "aten::squeeze",    "aten::detach",        "aten::alias",   "detach",
      "aten::empty",      "aten::empty_like", "aten::empty_strided", "aten::resize_", "aten::result_type"};
  return kNames->contains(name);
}

struct ThreadState {
  int depth = 0;
  // The depth of the outermost op under a dispatch mode, or 0. A compiler's fake tensors may have no sizes.
  int mode_depth = 0;
  bool knows_layout = false;
  std::string text;
  // Still set if PyTorch threw when it was asked for the arguments. It warns each time, so that op is not asked again.
  bool is_asking = false;
  std::unordered_set<std::string> refused;
};

ThreadState& thread_state() {
  thread_local auto* const state = new ThreadState;
  return *state;
}

struct OpenOp : torch::ObserverContext {
  recording::Op record{};
  uint64_t calls_before = 0;
};

// Sets `text` to the op's call, and returns its sequence number or -1.
int64_t describe_op(const torch::RecordFunction& op, std::string_view name, ThreadState& thread) {
  if (std::exchange(thread.is_asking, false)) thread.refused.insert(thread.text.substr(0, thread.text.find('\n')));
  thread.text = name;
  if (!knows_arguments || thread.mode_depth > 0 || dispatch_modes() > 0 || thread.refused.contains(thread.text))
    return -1;
  thread.is_asking = true;
  if (append_arguments(op, name, thread.text)) thread.knows_layout = true;
  thread.is_asking = false;
  return thread.knows_layout ? op.sequence : -1;
}

template <bool IsBackward>
std::unique_ptr<torch::ObserverContext> start_op(const torch::RecordFunction& op) {
  const std::string_view name = op_name(&op);
  if (!Log::get().is_open() || never_launches(name)) return nullptr;
  ThreadState& thread = thread_state();
  const int64_t sequence = describe_op(op, name, thread);
  // Of a node of autograd's graph only the name matters, and the forward op that it undoes.
  const bool is_backward = IsBackward || name.starts_with("autograd::engine");
  if (is_backward) thread.text = name;
  ++thread.depth;
  if (thread.mode_depth == 0 && knows_arguments && dispatch_modes() > 0) thread.mode_depth = thread.depth;
  auto open = std::make_unique<OpenOp>();
  open->calls_before = calls_of_this_thread();
  open->record = {
      .sequence = sequence, .call = Log::get().name(thread.text), .thread = thread_id(), .is_backward = is_backward};
  open->record.start_ns = realtime_ns();
  return open;
}

void end_op(const torch::RecordFunction& /*op*/, torch::ObserverContext* context) {
  auto* open = static_cast<OpenOp*>(context);
  if (open == nullptr || !Log::get().is_open()) return;
  open->record.end_ns = realtime_ns();
  if (open->record.thread == thread_id()) {
    ThreadState& thread = thread_state();
    if (thread.mode_depth == thread.depth) thread.mode_depth = 0;
    if (--thread.depth == 0 && open->record.is_backward == 0 && calls_of_this_thread() != open->calls_before)
      open->record.frame = users_python_frame();
  }
  Log::get().add(open->record);
}

struct OpenRange : torch::ObserverContext {
  recording::RangeKey key{};
};

// These need not nest, so each is its own scope.
std::unique_ptr<torch::ObserverContext> start_user_range(const torch::RecordFunction& range) {
  auto open = std::make_unique<OpenRange>();
  open->key = {thread_id(), reinterpret_cast<uintptr_t>(open.get())};
  Log::get().start_range(open->key, op_name(&range));
  return open;
}

void end_user_range(const torch::RecordFunction& /*range*/, torch::ObserverContext* context) {
  if (context != nullptr) Log::get().end_range(static_cast<OpenRange*>(context)->key);
}

uint64_t observe(size_t scope, torch::Callback callback) {
  callback.scopes[scope] = true;
  callback.needs_inputs = knows_arguments && scope != torch::kUserScope;
  return add_observer(callback);
}

}  // namespace

void observe_torch() {
  if (observers[0] != 0) return;
  void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (!find(library, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", add_observer) ||
      !find(library, "_ZN2at14removeCallbackEm", remove_observer) ||
      !find(library, "_ZNK2at14RecordFunction4nameEv", op_name)) {
    return;
  }
  // PyTorch's exceptions pass through our frames, and our own copy of the unwinder aborts unless it has run before.
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  knows_arguments = find_argument_functions(library) &&
                    find(library, "_ZN3c104impl20TorchDispatchModeTLS9stack_lenEv", dispatch_modes);
  observers = {observe(torch::kFunctionScope, {start_op<false>, end_op}),
               observe(torch::kBackwardScope, {start_op<true>, end_op}),
               observe(torch::kUserScope, {start_user_range, end_user_range})};
}

void stop_observing_torch() {
  for (uint64_t& observer : observers) {
    if (observer != 0) remove_observer(std::exchange(observer, 0));
  }
}

}  // namespace wg::injected
