#pragma once

#include <cstddef>
#include <vector>

// Who stays in a race, and who wins it. This knows only the times that it is given.
namespace wg::measure {

struct RaceRules {
  // A candidate ties with the best if it is behind by no more than this share, plus `slack_ns`.
  double tie = 0;
  double slack_ns = 0;
  double step_ns = 1;
  // The standard deviation of a sample, until there are enough to show it: a share of it, and a time.
  double usual_noise = 0;
  double usual_noise_ns = 0;
};

// In each round every runner gets one time. One that is surely no tie leaves. The winner is the first of the ties in
// the order given and not the fastest, since noise would make that another in each process.
class Race {
 public:
  Race(size_t candidates, const RaceRules& rules);

  // In the order given.
  const std::vector<size_t>& runners() const { return runners_; }
  size_t rounds() const { return rounds_; }

  void add(size_t runner, double ns);
  void end_round();

  // Whether more rounds are unlikely to change the winner.
  bool is_decided() const;
  // These need a round to have ended.
  size_t winner() const;
  bool ties_with_best(size_t candidate) const;
  // Its typical time in the rounds that it ran.
  double level_ns(size_t candidate) const { return entrants_[candidate].level_ns; }

 private:
  struct Entrant {
    std::vector<double> times;
    double level_ns = 0;
    double error_ns = 0;
  };

  void estimate();
  size_t leader() const;
  // By how many standard errors `one` is further behind `other` than a tie allows; below 0 if it is not.
  double errors_past_tie(size_t one, size_t other) const;

  RaceRules rules_;
  std::vector<Entrant> entrants_;
  std::vector<size_t> runners_;
  size_t rounds_ = 0;
};

}  // namespace wg::measure
