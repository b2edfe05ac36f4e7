#pragma once

#include <cstddef>

#include "card.hpp"

// What the rest of the fake tells CUPTI.
namespace fake {

// Each calls the subscriber back, if it has asked for that. A number is the call's correlation.
uint32_t report_call(uint32_t callback, const void* arguments, const Launch* launch = nullptr);
uint32_t report_launch(const Launch& launch, bool extended);
void count_kernel(const Launch& launch);
void finalize_counting();

bool records_kernels();
// A kernel named "unrecorded" gets no record, and one named "incomplete" a record that cannot be read.
void record_kernel(const Launch& launch, uint32_t stream, const Span& span);

struct Transfer {
  enum Kind { kToDevice, kToHost, kOnDevice, kToPeer, kSet };
  Kind kind;
  uint64_t bytes;
  uint64_t graph_node = 0;
};

// Submits it as a copy or a set.
void run_transfer(const Transfer& transfer, Work work);
void drop_records(size_t count);

// As PyTorch's leaves things: subscribed even when it has stopped, and with CUPTI counting the CPU's ticks.
void start_other_profiler(bool running, bool hides_ticks);
// One of CUPTI's second interface, as XLA's is. False if CUPTI turns it away.
bool set_newer_profiler(bool subscribed, bool records);
bool has_newer_profiler();
bool is_attached();
bool has_subscriber();
bool records_anything();
bool is_watched(uint32_t callback);

}  // namespace fake
