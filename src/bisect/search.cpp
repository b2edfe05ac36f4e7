#include "bisect/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace wg::bisect {
namespace {

// Nothing for a trial that cannot tell.
using IsBad = std::function<std::optional<bool>(const Choice&)>;

Choice positions(size_t first, size_t end) {
  Choice choice(end - first);
  std::iota(choice.begin(), choice.end(), first);
  return choice;
}

Choice joined(const Choice& first, const Choice& second) {
  Choice all;
  std::ranges::set_union(first, second, std::back_inserter(all));
  return all;
}

Choice without(const Choice& all, const Choice& some) {
  Choice rest;
  std::ranges::set_difference(all, some, std::back_inserter(rest));
  return rest;
}

// The last good place and the first bad one. They are neighbours unless those between them cannot tell.
std::pair<size_t, size_t> narrow(size_t good, size_t bad, const std::function<std::optional<bool>(size_t)>& is_bad) {
  Choice broken;
  while (true) {
    const Choice open = without(positions(good + 1, bad), broken);
    if (open.empty()) return {good, bad};
    // What breaks one place usually breaks those beside it, so after a failure the next is far from it.
    const auto room = [&](size_t at) {
      size_t nearest = std::min(at - good, bad - at);
      for (const size_t each : broken) nearest = std::min(nearest, std::max(each, at) - std::min(each, at));
      return nearest;
    };
    const size_t next = *std::ranges::max_element(open, {}, room);
    const std::optional<bool> answer = is_bad(next);
    if (answer) (*answer ? bad : good) = next;
    if (!answer) broken = joined(broken, {next});
  }
}

// The last flag of the shortest bad prefix is needed. With it fixed, the same search among those before it finds its
// partner, if it has one. Prefixes keep the user's order, in which a later flag overrides an earlier one.
Choice find_needed(const Choice& base, Choice flags, const IsBad& is_bad) {
  Choice needed;
  do {
    const Choice fixed = joined(base, needed);
    const auto prefix = [&](size_t length) { return Choice(flags.begin(), flags.begin() + length); };
    const auto [good, bad] =
        narrow(0, flags.size(), [&](size_t length) { return is_bad(joined(fixed, prefix(length))); });
    needed = joined(needed, without(prefix(bad), prefix(good)));
    flags.resize(good);
  } while (!flags.empty() && is_bad(joined(base, needed)) != true);
  return needed;
}

class Searcher {
 public:
  explicit Searcher(Evidence& evidence) : evidence_(evidence) {}

  Search among_flags(size_t count) {
    const Choice all = positions(0, count);
    const auto among = [this](const Choice& base, const Choice& with) {
      return [this, base, with] { return blame_flags(base, with); };
    };
    if (!explain({}, all, among({}, all), true)) return std::move(search_);
    const double gap = std::log(search_.whole.slowdown.ratio);
    const auto adds_much = [&](const Choice& culprits) {
      return evidence_.runs(culprits) && evidence_.level(all) - evidence_.level(culprits) > gap / 4;
    };
    // Others may slow it by themselves, or add to what the culprits do.
    for (bool found = true; found;) {
      Choice culprits;
      for (const Step& step : search_.steps) culprits = joined(culprits, step.culprits);
      const Choice rest = without(all, culprits);
      found = !rest.empty() && ((evidence_.seems_slower({}, rest, gap) && explain({}, rest, among({}, rest))) ||
                                (adds_much(culprits) && explain(culprits, all, among(culprits, all))));
    }
    return std::move(search_);
  }

  Search among_builds(size_t count) {
    std::vector<std::pair<size_t, size_t>> ranges{{0, count - 1}};
    while (!ranges.empty()) {
      const size_t first = ranges.back().first;
      const size_t last = ranges.back().second;
      ranges.pop_back();
      const bool is_whole = search_.steps.empty();
      if (!is_whole &&
          (first == last || !evidence_.seems_slower({first}, {last}, std::log(search_.whole.slowdown.ratio))))
        continue;
      if (!explain({first}, {last}, [&] { return blame_build(first, last); }, is_whole)) continue;
      ranges.emplace_back(first, search_.steps.back().before[0]);
      ranges.emplace_back(search_.steps.back().after[0], last);
    }
    std::ranges::sort(search_.steps, {}, &Step::culprits);
    return std::move(search_);
  }

 private:
  // The search believes single processes where it can. What it ends on counts only if fresh ones bear it out, and
  // otherwise it starts again with more.
  bool explain(const Choice& fast, const Choice& slow, const std::function<Step()>& blame, bool is_whole = false) {
    do {
      const Duel ends = evidence_.duel(fast, slow, false);
      if (is_whole) search_.whole = ends;
      if (ends.verdict != Outcome::kSlower) return false;
      Step step = blame();
      const Duel proof = evidence_.duel(step.before, step.after, true);
      step.slowdown = proof.slowdown;
      if (proof.verdict == Outcome::kSlower) {
        search_.steps.push_back(std::move(step));
        return true;
      }
    } while (evidence_.take_more_care());
    search_.left_unexplained = true;
    return false;
  }

  Step blame_flags(const Choice& base, const Choice& with) {
    Choice needed = find_needed(base, without(with, base),
                                [&](const Choice& choice) { return evidence_.is_slow(choice, base, with); });
    // A trial that failed or misread can have let in a flag that is not needed, so each of several must prove itself.
    bool is_minimal = true;
    for (const size_t flag : Choice(needed)) {
      const Choice others = without(needed, {flag});
      if (others.empty()) break;
      const Outcome verdict = evidence_.duel(joined(base, others), joined(base, needed), true).verdict;
      if (verdict == Outcome::kSame || verdict == Outcome::kInconclusive) needed = others;
      is_minimal = is_minimal && verdict != Outcome::kFailed;
    }
    Step step{base, joined(base, needed), needed, is_minimal || needed.size() == 1};
    for (size_t i = 0; needed.size() > 1 && i < needed.size(); ++i) {
      const Choice alone = joined(base, {needed[i]});
      step.alone_ratios.push_back(evidence_.runs(alone) ? std::exp(evidence_.level(alone) - evidence_.level(base))
                                                        : NAN);
    }
    return step;
  }

  Step blame_build(size_t first, size_t last) {
    const auto [good, bad] = narrow(first, last, [&](size_t at) { return evidence_.is_slow({at}, {first}, {last}); });
    return {{good}, {bad}, positions(good + 1, bad + 1), bad == good + 1};
  }

  Evidence& evidence_;
  Search search_;
};

}  // namespace

Search find_flags(size_t count, Evidence& evidence) { return Searcher(evidence).among_flags(count); }

Choice find_failing_flags(size_t count, Evidence& evidence) {
  return find_needed({}, positions(0, count), [&](const Choice& choice) { return !evidence.runs(choice); });
}

Search find_builds(size_t count, Evidence& evidence) { return Searcher(evidence).among_builds(count); }

}  // namespace wg::bisect
