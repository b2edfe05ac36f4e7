#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "model/bisection.hpp"

// How much to measure before a trial is called slow. This is pure logic; every level is the logarithm of a time.
namespace wg::bisect {

// The positions of a trial's candidates, in rising order.
using Choice = std::vector<size_t>;

struct Reading {
  double time_ns = 0;
  // What the process itself says of the next one's level.
  std::optional<double> variance;
};

// Runs one fresh process; nothing if it fails. With `keep`, its files may be wanted to explain a culprit.
using Measure = std::function<std::optional<Reading>(const Choice& choice, bool keep)>;

struct Policy {
  double threshold = 0.02;
  // For one question about a trial.
  size_t most_processes = 8;
};

struct Duel {
  // Slower, the same (which includes faster), inconclusive, or failed.
  Outcome verdict = Outcome::kFailed;
  Slowdown slowdown;
};

class Evidence {
 public:
  Evidence(Measure measure, Policy policy) : measure_(std::move(measure)), policy_(policy) {}

  // Fresh processes of the two take turns until `after` is clearly slower, or clearly not.
  // A `proof` is the last word, so one process that something disturbed cannot decide it.
  Duel duel(const Choice& before, const Choice& after, bool proof);
  // Whether it is nearer to the level of `slow` than to that of `fast`; nothing if it cannot run.
  std::optional<bool> is_slow(const Choice& choice, const Choice& fast, const Choice& slow);
  // Whether `after` is worth a duel with `before`. A slowdown under a quarter of `gap` may be missed.
  bool seems_slower(const Choice& before, const Choice& after, double gap);
  bool runs(const Choice& choice);

  // Of a trial that has run.
  double level(const Choice& choice) const;
  // Every later question gets at least one process more. False if that would pass the limit.
  bool take_more_care();

 private:
  struct Record {
    std::vector<double> levels;
    bool failed = false;
  };

  bool sample(const Choice& choice, bool keep);
  // The variance of one process's level, and how well it is known.
  std::pair<double, double> noise() const;

  Measure measure_;
  Policy policy_;
  std::map<Choice, Record> records_;
  std::vector<double> own_variances_;
  size_t least_processes_ = 1;
};

}  // namespace wg::bisect
