#include "explain/findings.hpp"

#include <algorithm>
#include <cmath>

#include "explain/rules.hpp"

namespace wg::explain {
namespace {

struct NamedRule {
  std::string_view kind;
  Rule* mend;
  // Less than 1 for a fault that others bring with them, or a remedy that helps nearly any kernel that waits.
  double weight = 1;
};

// Of two with the same estimate, the more particular comes first.
constexpr NamedRule kRules[] = {{"spill", mend_spill},
                                {"atomics", mend_atomics},
                                {"no_tensor_cores", mend_no_tensor_cores},
                                {"f64", mend_f64},
                                {"bank_conflicts", mend_bank_conflicts},
                                {"uncoalesced", mend_uncoalesced},
                                {"divergence", mend_divergence, 0.9},
                                {"small_grid", mend_small_grid},
                                {"tail", mend_tail},
                                {"low_occupancy", mend_low_occupancy, 0.9},
                                {"barriers", mend_barriers, 0.9},
                                {"narrow_loads", mend_narrow_loads, 0.75}};

// The model cannot tell less than this share of a kernel's time from nothing.
constexpr double kLeastShare = 0.12;
constexpr double kLeastGainNs = 1000;

struct Candidate {
  const NamedRule* rule;
  Diagnosis diagnosis;
  Scenario mended;
  double gain = 0;
};

std::vector<Candidate> candidates_of(const Case& subject, const auto& gain_of) {
  std::vector<Candidate> candidates;
  for (const NamedRule& rule : kRules) {
    Scenario mended = subject.actual;
    std::optional<Diagnosis> diagnosis = rule.mend(subject, mended);
    if (!diagnosis) continue;
    const double gain = gain_of(rule, mended);
    if (gain > 0) candidates.push_back({&rule, std::move(*diagnosis), std::move(mended), gain});
  }
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Candidate& each) { return each.gain * each.rule->weight; });
  for (size_t i = 1; i < candidates.size(); ++i)
    candidates[i].gain = std::min(candidates[i].gain, candidates[i - 1].gain);
  return candidates;
}

PlacedFinding finding_of(const Case& subject, const Candidate& candidate) {
  const auto& [detail, advice, caveat, culprit] = candidate.diagnosis;
  return {{.kind = std::string(candidate.rule->kind),
           .evidence = subject.evidence(),
           .detail = detail,
           .advice = advice,
           .caveat = caveat},
          subject.kernel != nullptr ? culprit : std::nullopt};
}

}  // namespace

Unit roof_unit(const Times& demands) {
  constexpr Unit kRoofs[] = {Unit::kDram, Unit::kTensor, Unit::kFma, Unit::kF64};
  return std::ranges::max(kRoofs, {}, [&](Unit unit) { return demands[unit]; });
}

std::vector<PlacedFinding> findings_of_launch(const Case& subject, const Estimator& estimator) {
  const double time_ns = subject.launch->time_ns;
  const double least_ns = std::max(kLeastShare * time_ns, kLeastGainNs);
  const Times demands = estimator.demands(subject.actual);
  const Unit roof = roof_unit(demands);
  if (subject.is_partial && subject.launch->declared_roof_share >= kNearRoof) return {};
  const bool is_near_roof = !subject.is_partial && demands[roof] >= kNearRoof * time_ns;
  const std::vector<Candidate> candidates = candidates_of(subject, [&](const NamedRule&, const Scenario& mended) {
    // Under a roof only a remedy that lowers the roof counts.
    if (is_near_roof && estimator.demands(mended)[roof] > kNearRoof * demands[roof]) return 0.0;
    const double gain_ns = time_ns - estimator.time_ns(mended);
    return gain_ns >= least_ns ? gain_ns : 0.0;
  });

  std::vector<PlacedFinding> findings;
  for (const Candidate& candidate : candidates) {
    // One that would win nothing more after the first is only a symptom of that.
    if (!findings.empty()) {
      Scenario both = candidates[0].mended;
      const double after_first_ns = estimator.time_ns(both);
      if (!candidate.rule->mend(subject, both) || estimator.time_ns(both) > (1 - kLeastShare) * after_first_ns)
        continue;
    }
    Finding& finding = findings.emplace_back(finding_of(subject, candidate)).finding;
    finding.recoverable_ns = std::llround(candidate.gain);
    if (finding.caveat || subject.has_counters()) continue;
    if (subject.kernel == nullptr) finding.caveat = "This is only suspected, from the shape of the launch.";
    if (subject.has_guesses) finding.caveat = "Some branches depend on data, so the counts behind this are guesses.";
  }
  return findings;
}

std::vector<PlacedFinding> findings_of_code(const Case& subject) {
  const auto cycles_of = [&](const Scenario& scenario) {
    return scenario.sum([&](const Item& item) { return sm_cycles(item, subject.card.architecture); });
  };
  const double cycles = cycles_of(subject.actual);
  constexpr double kLeastCycleShare = 0.03;
  const std::vector<Candidate> candidates = candidates_of(subject, [&](const NamedRule& rule, const Scenario& mended) {
    const double share = 1 - cycles_of(mended) / cycles;
    // What waiting costs cannot be told without a launch, so these two come after all that is counted.
    if (rule.mend == mend_low_occupancy || rule.mend == mend_narrow_loads) return kLeastCycleShare / 2;
    return share >= kLeastCycleShare || rule.mend == mend_spill || rule.mend == mend_f64 ? share : 0.0;
  });
  std::vector<PlacedFinding> findings;
  findings.reserve(candidates.size());
  for (const Candidate& candidate : candidates) findings.push_back(finding_of(subject, candidate));
  return findings;
}

std::optional<double> spill_cost_ns(const Case& subject, const Estimator& estimator) {
  Scenario mended = subject.actual;
  if (subject.kernel == nullptr || subject.kernel->facts.stack_bytes == 0) return std::nullopt;
  if (!mend_spill(subject, mended)) return 0;
  return std::max(0.0, subject.launch->time_ns - estimator.time_ns(mended));
}

}  // namespace wg::explain
