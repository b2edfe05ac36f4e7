#pragma once

#include <memory>
#include <span>
#include <vector>

#include "hlo/cost/analysis.hpp"

namespace wg::hlo {

// The distinct instructions that use each one of a computation.
class Users {
 public:
  explicit Users(const Computation& computation);
  const std::vector<const Instruction*>& of(const Instruction& instruction) const {
    return users_[computation_.position(instruction)];
  }
  // For each leaf of a parameter, the get-tuple-element that takes it out, or the last one on the way there.
  std::vector<const Instruction*> leaf_readers(const Instruction& parameter) const;

 private:
  void add_leaf_readers(const Shape& shape, const Instruction& reader, std::vector<const Instruction*>& readers) const;

  const Computation& computation_;
  std::vector<std::vector<const Instruction*>> users_;
};

// The prices of XLA's generic analysis. The other two models change some of them.
class Rules {
 public:
  Rules(const Module& module, CostAnalysis& analysis, bool as_jaxlib);
  virtual ~Rules() = default;

  // Of anything but control flow. Whatever it calls has been priced.
  virtual Counters price(const Instruction& instruction);
  // How often a loop, call or asynchronous start runs each of its callees.
  virtual std::vector<double> repeats(const Instruction& instruction, const Computation& parent);

  // By computation: the sum over its instructions.
  std::vector<Counters> totals;

 protected:
  // A tuple is a table of pointers.
  double size(const Shape& shape) const;
  double leaves_size(const Shape& shape) const;
  double operands_size(const Instruction& instruction) const;
  double default_bytes(const Instruction& instruction) const {
    return leaves_size(*instruction.shape) + operands_size(instruction);
  }
  // The arithmetic of `times` calls of a reducer or the like.
  Counters applied(const Instruction& instruction, double times, size_t callee = 0) const;
  // A custom fusion costs what its first gather or scatter does, if it has one.
  static const Instruction* stands_for_fusion(const Instruction& fusion);
  // The instruction that makes member `index` of a fusion's result; the root if the result is no tuple.
  static const Instruction& output_maker(const Instruction& fusion, size_t index);
  double fusion_output_bytes(const Instruction& fusion) const;
  void leave_unpriced(const Instruction& instruction, std::string reason);
  const Counters& price_of(const Instruction& instruction) const { return analysis_.prices[instruction.index]; }

  const Module& module_;
  CostAnalysis& analysis_;

 private:
  Counters price_other(const Instruction& instruction);
  Counters price_fusion(const Instruction& fusion);
  double special_bytes(const Instruction& instruction) const;
  double bytes_read(const Instruction& value, const Users& users) const;
  double bytes_for_user(const Instruction& value, const Instruction& user, bool& read_whole) const;
  double bytes_through_fusion(const Instruction& fusion, const Instruction& parameter, const Users& users) const;

  bool as_jaxlib_;
  // By instruction, for the parameters of the fusions priced so far.
  std::vector<double> bytes_read_;
};

std::unique_ptr<Rules> make_gpu_rules(const Module& module, CostAnalysis& analysis);
std::unique_ptr<Rules> make_executed_rules(const Module& module, CostAnalysis& analysis);

// Two flops for each product.
double dot_flops(const Shape& lhs, const Shape& result, std::span<const int64_t> lhs_contracting);
// Counts only the products that meet a real input element, not padding or the holes of a dilation.
double convolution_flops(Fields fields, const Shape& input, const Shape& kernel, const Shape& output);
double window_elements(const Instruction& instruction);

}  // namespace wg::hlo
