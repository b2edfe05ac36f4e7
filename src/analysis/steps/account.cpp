#include "analysis/steps/account.hpp"

#include <numeric>

#include "base/text.hpp"
#include "base/units.hpp"

namespace wg::analysis {
namespace {

// Queued kernels follow one another within this.
constexpr int64_t kQueuedGapNs = 4 * kMicrosecond;
// A call that takes longer than this was held up.
constexpr int64_t kSlowCallNs = 50 * kMicrosecond;
// The host's and the device's clocks agree to about this.
constexpr int64_t kClockSlackNs = 5 * kMicrosecond;
// The most that a framework needs from one launch to the next. The rest of a gap is other work.
constexpr int64_t kOneLaunchNs = 150 * kMicrosecond;

}  // namespace

int64_t Account::busy_ns() const {
  return std::accumulate(parts_ns.begin(), parts_ns.begin() + static_cast<size_t>(BudgetPart::kIdleInput), int64_t{0});
}

Accountant::Accountant(const Timeline& timeline, const DeviceTimeline& device, const WorkKinds& kinds,
                       const HostSide& host)
    : timeline_(timeline), kinds_(kinds), host_(host), next_(device.activities.begin()), end_(device.activities.end()) {
  busy_until_ns_.fill(INT64_MIN);
}

bool Accountant::is_bulk_copy(const Activity& activity) const {
  if (!kinds_.traits(activity).is_host_copy()) return false;
  const int64_t bytes = timeline_.operation_of(activity).bytes;
  return bytes >= 0 ? bytes >= kLeastBulkBytes : activity.duration_ns > kSlowCallNs;
}

void Accountant::admit() {
  const Activity& activity = *next_++;
  int64_t& until_ns =
      busy_until_ns_[is_bulk_copy(activity) ? kHostCopyLane : static_cast<size_t>(kinds_.part(activity))];
  until_ns = std::max(until_ns, activity.end_ns());
  if (latest_ == nullptr || activity.end_ns() >= latest_->end_ns()) latest_ = &activity;
}

Account Accountant::take(const StepWindow& window) {
  Account account{window};
  while (next_ != end_ && next_->start_ns < window.start_ns) admit();
  for (now_ns_ = window.start_ns;; admit()) {
    const bool goes_on = next_ != end_ && next_->start_ns < window.end_ns;
    const int64_t until_ns = goes_on ? next_->start_ns : window.end_ns;
    pass_busy_time(until_ns, account);
    if (now_ns_ < until_ns) pass_gap(now_ns_, until_ns, account);
    now_ns_ = until_ns;
    if (!goes_on) return account;
  }
}

void Accountant::pass_busy_time(int64_t until_ns, Account& account) {
  for (size_t lane = 0; lane < busy_until_ns_.size(); ++lane) {
    const int64_t end_ns = std::min(busy_until_ns_[lane], until_ns);
    if (end_ns <= now_ns_) continue;
    account.parts_ns[std::min(lane, kHostCopyLane - 1)] += end_ns - now_ns_;
    if (lane == kHostCopyLane) account.host_copy_ns += end_ns - now_ns_;
    now_ns_ = end_ns;
  }
}

bool Accountant::is_launched_late() const {
  if (next_ == end_ || latest_ == nullptr) return true;
  const int64_t gap_ns = next_->start_ns - latest_->end_ns();
  if (!next_->has_launch()) return gap_ns > kQueuedGapNs;
  if (next_->launch_ns > latest_->end_ns()) return true;
  const HostEvent* call = gap_ns > kSlowCallNs ? host_.launch_of(*next_) : nullptr;
  return call != nullptr && call->end_ns() > latest_->end_ns() + gap_ns / 2;
}

// A wait that ends between the two times, when `activity` was the device's last.
std::optional<HostWait> Accountant::wait_after(const Activity& activity, int64_t from_ns, int64_t until_ns) const {
  const NameTraits& traits = kinds_.traits(activity);
  const bool is_just_after = from_ns <= activity.end_ns();
  if (!host_.has_calls())
    return traits.to_host && is_just_after ? std::optional(HostWait{.copy = &activity}) : std::nullopt;
  HostWait wait;
  for (const HostSpell& call : host_.waits().during(from_ns - (is_just_after ? kClockSlackNs : 0), until_ns)) {
    if (call.end_ns > until_ns || (!is_just_after && call.end_ns <= from_ns)) continue;
    wait.blocked_ns += call.end_ns - call.start_ns;
    if (wait.call == nullptr) wait.call = &call;
  }
  const HostEvent* launch = traits.is_host_copy() && is_just_after ? host_.launch_of(activity) : nullptr;
  if (launch != nullptr) {
    const bool blocks = launch->end_ns() >= activity.end_ns() - kSlowCallNs &&
                        (launch->duration_ns() > kSlowCallNs || !contains(timeline_.strings[launch->what()], "Async"));
    if (blocks || (wait.call != nullptr && wait.call->start_ns - launch->end_ns() < kSlowCallNs)) {
      wait.copy = &activity;
      wait.blocked_ns += launch->duration_ns();
    }
  }
  // A call that finds the device idle has waited for nothing.
  const bool has_waited = wait.call != nullptr && wait.call->start_ns < activity.end_ns();
  return has_waited || wait.copy != nullptr ? std::optional(wait) : std::nullopt;
}

// Whether the next activity is the copy of a value that the host waits for, or the kernel that makes the value.
bool Accountant::feeds_a_wait() const {
  for (const Activity* copy = next_; copy != end_ && copy - next_ < 2; ++copy) {
    if (!kinds_.traits(*copy).to_host || is_bulk_copy(*copy)) continue;
    const std::optional<HostWait> wait = wait_after(*copy, copy->end_ns(), copy->end_ns() + kOneLaunchNs);
    return wait && wait->copy != nullptr;
  }
  return false;
}

// The host's own time from the last launch to the next. The gap shows only the part in which the device was idle.
int64_t Accountant::one_launch_ns(int64_t gap_ns, int64_t blocked_ns) const {
  const bool is_known = next_ != end_ && latest_ != nullptr && next_->has_launch() && latest_->has_launch();
  return std::min(kOneLaunchNs,
                  is_known ? std::max(gap_ns, next_->launch_ns - latest_->launch_ns - blocked_ns) : gap_ns);
}

// A long pause that ends in sending data to the device.
bool Accountant::looks_like_loading(int64_t gap_ns, const StepWindow& window) const {
  constexpr int64_t kCopiesOfABatch = 3;
  constexpr int64_t kLeastBatchBytes = 1024;
  if (window.is_whole_trace || gap_ns < kMillisecond || gap_ns < window.duration_ns() / 20 || !host_.loading().empty())
    return false;
  return std::any_of(next_, next_ + std::min(kCopiesOfABatch, end_ - next_), [&](const Activity& activity) {
    const int64_t bytes = timeline_.operation_of(activity).bytes;
    return kinds_.traits(activity).to_device && (bytes < 0 || bytes >= kLeastBatchBytes);
  });
}

// A wait ends soon after the device runs dry, and work starts soon after its launch. Where that is not so, they wait
// for work that is elsewhere or not in the trace.
int64_t Accountant::blocked_in_vain_ns(int64_t start_ns, int64_t end_ns) const {
  constexpr int64_t kLongestWakeUpNs = 5 * kMillisecond;
  if (end_ns - start_ns < kLongestWakeUpNs) return 0;
  // Data on its way may be staged by the host for long.
  if (next_ != end_ && is_bulk_copy(*next_)) return 0;
  int64_t time_ns = host_.waits().time_in(start_ns, end_ns);
  if (const HostEvent* call = next_ != end_ ? host_.launch_of(*next_) : nullptr)
    time_ns = std::max(time_ns, end_ns - std::max(start_ns, call->end_ns()));
  for (const Activity* copy = next_; copy != end_ && copy - next_ < 8; ++copy) {
    const HostEvent* call = kinds_.traits(*copy).is_host_copy() ? host_.launch_of(*copy) : nullptr;
    if (call != nullptr)
      time_ns = std::max(time_ns, std::min(call->end_ns(), end_ns) - std::max(call->start_ns, start_ns));
  }
  return time_ns >= kLongestWakeUpNs ? time_ns : 0;
}

void Accountant::pass_gap(int64_t start_ns, int64_t end_ns, Account& account) const {
  int64_t left_ns = end_ns - start_ns;
  const auto charge = [&](BudgetPart part, int64_t most_ns) {
    const int64_t time_ns = std::clamp<int64_t>(most_ns, 0, left_ns);
    account.parts_ns[static_cast<size_t>(part)] += time_ns;
    left_ns -= time_ns;
    return time_ns;
  };
  if (!is_launched_late()) {
    if (left_ns > kSlowCallNs) account.stalled_ns += left_ns;
    charge(BudgetPart::kIdleQueued, left_ns);
    return;
  }
  account.stalled_ns += charge(BudgetPart::kIdleQueued, blocked_in_vain_ns(start_ns, end_ns));
  int64_t input_ns = charge(BudgetPart::kIdleInput, host_.loading().time_in(start_ns, end_ns));
  if (next_ != end_ && is_bulk_copy(*next_) && next_->has_launch()) {
    const int64_t launch_ns = std::clamp(next_->launch_ns, start_ns, end_ns);
    charge(BudgetPart::kIdleCopy,
           end_ns - launch_ns + (launch_ns > start_ns ? host_.staging().time_in(start_ns, launch_ns) : 0));
  }
  if (looks_like_loading(left_ns, account.window))
    account.guessed_input_ns += input_ns = charge(BudgetPart::kIdleInput, left_ns);
  if (input_ns > account.input_pause.duration_ns()) account.input_pause = {start_ns, start_ns + input_ns};
  if (left_ns > account.host_pause.duration_ns()) account.host_pause = {end_ns - left_ns, end_ns};

  std::optional<HostWait> wait = latest_ != nullptr ? wait_after(*latest_, start_ns, end_ns) : std::nullopt;
  if (wait && wait->copy != nullptr && is_bulk_copy(*wait->copy)) {
    account.copy_blocked_ns += std::max<int64_t>(0, wait->blocked_ns - wait->copy->duration_ns);
    charge(BudgetPart::kIdleCopy, kOneLaunchNs);
  } else if (wait) {
    wait->around_ns =
        one_launch_ns(charge(BudgetPart::kIdleSynchronisation, wait->blocked_ns + kOneLaunchNs), wait->blocked_ns);
    account.waits.push_back(*wait);
  } else if (feeds_a_wait()) {
    account.waits.push_back({.around_ns = one_launch_ns(charge(BudgetPart::kIdleSynchronisation, kOneLaunchNs), 0)});
  }
  account.allocating_ns += std::min(left_ns, host_.allocating().time_in(start_ns, end_ns));
  if (left_ns > kLongPauseNs) account.long_pauses_ns += left_ns;
  charge(BudgetPart::kIdleHost, left_ns);
}

}  // namespace wg::analysis
