#include "workloads/kind.hpp"

#include "workloads/command/command_kind.hpp"
#include "workloads/gemm/gemm_kind.hpp"
#include "workloads/hlo/hlo_kind.hpp"
#include "workloads/kernel/kernel_kind.hpp"
#include "workloads/python/python_kind.hpp"

namespace wg::workloads {

const std::vector<Kind>& all_kinds() {
  static const std::vector<Kind> kKinds = {
      // First, because its entries may also have the key "kernel".
      command_kind(), gemm_kind(), kernel_kind(), python_kind(), hlo_kind(),
  };
  return kKinds;
}

const Kind& kind_named(std::string_view name) {
  return all_kinds().at(std::ranges::find(all_kinds(), name, &Kind::name) - all_kinds().begin());
}

}  // namespace wg::workloads
