#pragma once

#include "timing/session.hpp"
#include "worker/worker.hpp"

// What joins a worker to its timing session.
namespace wg::workloads {

inline timing::Options timing_options(const suite::Settings& settings) {
  return {settings.mode ? std::optional(settings.single_mode()) : std::nullopt, settings.cache, settings.limits,
          settings.explain.value_or(false)};
}

inline void report_versions(const worker::Worker& worker, const timing::Session& session) {
  for (const auto& [name, version] : session.versions()) worker.report_version(name, version);
}

}  // namespace wg::workloads
