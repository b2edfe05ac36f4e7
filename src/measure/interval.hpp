#pragma once

#include "measure/plan.hpp"
#include "model/measurement.hpp"

// Where the median will land in a new process, 95 times in 100.
namespace wg::measure {

// From one process: its own standard error, and the calibrated spread between processes, which depends on how far its
// samples follow their clocks.
void set_interval_from_floor(Time& time, double standard_error_ns, const Floor& floor);

// From two or more process_medians_ns, whose median becomes the figure: Student's prediction interval.
void set_interval_from_processes(Time& time);

}  // namespace wg::measure
