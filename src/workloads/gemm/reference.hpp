#pragma once

#include <optional>
#include <string>

#include "model/host_array.hpp"
#include "model/result.hpp"
#include "workloads/gemm/spec.hpp"

namespace wg::workloads::gemm {

struct HostOperands {
  HostArray a;
  HostArray b;
  HostArray c;
};

// Seeded inputs. Without a distribution, floats are uniform in [-1, 1], which is what CUTLASS's guidelines ask for:
// the values change the power drawn, and so the time.
HostOperands make_operands(const Problem& problem, const std::optional<std::string>& distribution, uint64_t seed);

// What a candidate's way of summing may cost in accuracy, beyond what its types do.
struct Summation {
  bool tensor_cores = false;
  // Each slice's sum may be rounded to the output's type.
  int64_t slices = 1;
};

// The product in f64, computed on the host, so that checking neither warms the card nor adds kernels to a trace.
// A large product is computed on a grid of rows and columns that reaches every tile and edge.
class Reference {
 public:
  Reference(const Problem& problem, const HostOperands& operands, double multiplication_budget = 0x1p32);

  // Also fails for NaN anywhere in `d`, checked or not, which is what an element that was never written holds.
  Verification verify(const HostArray& d, const Summation& summation,
                      const std::optional<RelativeTolerance>& relative) const;
  // Like D; NaN where the grid has no point.
  HostArray as_array() const;

 private:
  struct Element {
    size_t index;
    double value;
    // No partial sum, in any likely order, is larger.
    double magnitude;
  };

  void compute_matrix(const HostOperands& operands, int64_t matrix, const std::vector<int64_t>& rows,
                      const std::vector<int64_t>& columns);
  double allowed_error(const Element& element, const Summation& summation) const;

  Problem problem_;
  std::vector<Element> elements_;
};

// Rows of comma-separated values, as the CUTLASS profiler's --save-workspace writes them.
std::string matrix_text(const HostArray& array, Layout layout, int64_t rows, int64_t columns);

}  // namespace wg::workloads::gemm
