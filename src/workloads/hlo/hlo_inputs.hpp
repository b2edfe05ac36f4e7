#pragma once

#include <optional>
#include <vector>

#include "device/pjrt_client.hpp"
#include "hlo/program.hpp"
#include "workloads/fill.hpp"
#include "workloads/hlo/hlo_kind.hpp"

namespace wg::workloads {

// Chooses the values of a module's parameters.
class InputMaker {
 public:
  // Throws Error for a rule that matches no parameter.
  InputMaker(std::vector<hlo::ArraySpec> parameters, const std::vector<FillRule>& rules, uint64_t seed);

  size_t size() const { return parameters_.size(); }
  HostArray make(size_t parameter) const;

  // Whether any parameter was left to us.
  bool has_default_fills() const;
  void use_non_negative_defaults(bool non_negative) { non_negative_ = non_negative; }

 private:
  std::vector<hlo::ArraySpec> parameters_;
  std::vector<std::optional<Fill>> fills_;
  uint64_t seed_;
  bool non_negative_ = false;
};

// An executable's arguments on its devices.
class DeviceInputs {
 public:
  DeviceInputs(const device::PjrtClient& client, const device::PjrtExecutable& executable, const InputMaker& maker);

  const device::BufferLists& buffers() const { return buffers_; }
  // Puts back, with their first values, the arguments that the last execution took as donations. Says whether there
  // were any.
  bool restore();

 private:
  device::PjrtBuffer fresh_copy(size_t device, size_t parameter);

  const device::PjrtClient& client_;
  const InputMaker& maker_;
  std::vector<device::pjrt::Handle> devices_;
  device::BufferLists buffers_;
  // Of donated arguments, by device and parameter.
  std::map<std::pair<size_t, size_t>, device::PjrtBuffer> device_originals_;
  // For a plugin that cannot copy on the device.
  std::map<size_t, HostArray> host_originals_;
};

}  // namespace wg::workloads
