// A CUDA program for the fake GPU. Each argument is one action, such as launch:NAME:NANOSECONDS:COUNT.
#include <cupti.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "cupti.hpp"
#include "product.hpp"

namespace {

uint32_t stream = fake::kDefaultStream;
uint64_t latest_start_ns = 0;

fake::Launch kernel(const std::string& name, int local_bytes) {
  return {&fake::function_like({name, 40, 1024, local_bytes}), {2, 3, 4}, {32, 8, 1}, 512};
}

// On any stream but the default one, it starts a microsecond after the work before it started.
fake::Work work(uint64_t duration_ns) {
  const auto body = [duration_ns](uint64_t start_ns) {
    latest_start_ns = start_ns;
    return fake::Duration{.ns = duration_ns};
  };
  return {.stream = stream, .body = body, .queued_ns = stream == fake::kDefaultStream ? 0 : latest_start_ns + 1000};
}

// Builds and launches a graph of two kernels.
void run_graph(fake::Launch first, fake::Launch second) {
  const CUDA_KERNEL_NODE_PARAMS node{reinterpret_cast<CUfunction>(const_cast<fake::Function*>(first.function))};
  const cuGraphAddKernelNode_v2_params add_kernel{.nodeParams = &node};
  fake::report_call(CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode_v2, &add_kernel);
  CUgraphNodeParams any_node{CU_GRAPH_NODE_TYPE_KERNEL};
  any_node.kernel = {.kern = reinterpret_cast<CUkernel>(const_cast<fake::Function*>(second.function))};
  const cuGraphAddNode_v2_params add_node{.nodeParams = &any_node};
  fake::report_call(CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode_v2, &add_node);
  first.correlation = second.correlation = fake::report_call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, nullptr);
  first.graph_node = uint64_t{5} << 32;
  second.graph_node = first.graph_node + 1;
  fake::run_kernel(first, work(500));
  fake::run_kernel(second, work(500));
}

// A captured launch is reported, and does not run.
void capture(const fake::Launch& launch) {
  fake::report_call(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, nullptr);
  fake::report_launch(launch, false);
  fake::report_call(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, nullptr);
}

void replay(fake::Launch launch) {
  launch.correlation = fake::report_call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, nullptr);
  launch.graph_node = uint64_t{7} << 32;
  fake::run_kernel(launch, work(500));
}

void transfer(uint64_t duration_ns) {
  constexpr uint64_t kGraph = uint64_t{6} << 32;
  fake::run_transfer({fake::Transfer::kToDevice, 100}, work(duration_ns));
  fake::run_transfer({fake::Transfer::kToPeer, 200, kGraph + 1}, work(duration_ns));
  fake::run_transfer({fake::Transfer::kSet, 300, kGraph + 2}, work(duration_ns));
}

void push_registered(nvtxDomainHandle_t domain, const std::string& name) {
  nvtxEventAttributes_t event{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, name.c_str());
  nvtxDomainRangePushEx(domain, &event);
}

void act(const std::string& action) {
  std::vector<std::string> words(1);
  for (const char c : action) c == ':' ? static_cast<void>(words.emplace_back()) : words.back().push_back(c);
  const auto number = [&](size_t index, int fallback) {
    return index < words.size() ? std::stoi(words[index]) : fallback;
  };
  const std::string& verb = words[0];
  const std::string text = action.substr(std::min(verb.size() + 1, action.size()));
  static const nvtxDomainHandle_t kDomain = nvtxDomainCreateA("domain");
  static nvtxRangeId_t started = 0;

  if (verb == "init") cuInit(0);
  for (int i = 0; verb == "launch" && i < number(3, 1); ++i)
    fake::launch_kernel(kernel(words[1], number(4, 0)), work(number(2, 1000)));
  if (verb == "thread") std::thread(act, text).join();
  if (verb == "graph") run_graph(kernel(words[1], number(3, 0)), kernel(words[2], number(4, 0)));
  if (verb == "capture") capture(kernel(words[1], number(2, 0)));
  if (verb == "replay") replay(kernel(words[1], number(2, 0)));
  if (verb == "watched")
    std::printf("%s: %d %d\n", text.c_str(), fake::records_anything(),
                fake::is_watched(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  if (verb == "cublas") fake::library_gemm();
  if (verb == "transfer") transfer(number(1, 100));
  if (verb == "stream") stream = number(1, 0);
  if (verb == "drop") fake::drop_records(number(1, 1));
  if (verb == "push") nvtxRangePushA(text.c_str());
  if (verb == "push-wide") nvtxRangePushW(L"étape €");
  if (verb == "pop") nvtxRangePop();
  if (verb == "domain-push") push_registered(kDomain, text);
  if (verb == "domain-pop") nvtxDomainRangePop(kDomain);
  if (verb == "start") started = nvtxRangeStartA(text.c_str());
  if (verb == "end") nvtxRangeEnd(started);
  if (verb == "sleep") usleep(1000 * number(1, 0));
  if (verb == "print") std::puts(text.c_str()), std::fflush(stdout);
  if (verb == "signal") std::raise(number(1, SIGKILL));
  if (verb == "exit") std::exit(number(1, 0));
  if (verb == "fork" && fork() == 0) std::exit(0);
  if (verb == "fork") wait(nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) act(argv[i]);
}
