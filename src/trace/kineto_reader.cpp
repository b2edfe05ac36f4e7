#include "trace/kineto_reader.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "trace/kineto_event.hpp"
#include "trace/launch_context.hpp"
#include "trace/window.hpp"

namespace wg::trace {
namespace {

using Category = KinetoEvent::Category;

// Holds nearly any event. A longer one is scanned again with more.
constexpr size_t kLookAhead = 8192;

// Turns events into a timeline.
class Collector {
 public:
  explicit Collector(Timeline& timeline) : timeline_(timeline) {}

  void add(const KinetoEvent& event) {
    if (event.is_device_work()) return add_work(event);
    if (event.category == Category::kOp && event.external_id != 0) ops_.push_back({event.external_id, name_of(event)});
    if (event.category != Category::kLaunch && event.category != Category::kAnnotation) return;
    const int64_t start_ns = thousandths(event.start).value_or(INT64_MAX);
    const auto thread = static_cast<uint32_t>(number_in(event.tid).value_or(0));
    if (event.category == Category::kLaunch) {
      if (event.correlation != 0) launches_.add({start_ns, 0, event.correlation, thread, 0, event.external_id});
    } else if (const int64_t duration_ns = thousandths(event.duration).value_or(-1);
               is_valid_interval(start_ns, duration_ns)) {
      timeline_.ranges.push_back({start_ns, duration_ns, name_of(event), 0, thread});
    }
  }

  void finish() {
    if (!std::ranges::is_sorted(ops_, {}, &Op::external_id)) std::ranges::sort(ops_, {}, &Op::external_id);
    for (HostLaunch& launch : launches_.launches()) {
      const Op* op = std::ranges::lower_bound(ops_, launch.tag, {}, &Op::external_id);
      if (op != ops_.end() && op->external_id == launch.tag) launch.op = op->name;
    }
    ops_ = {};
    launches_.resolve(timeline_);
    for (DeviceTimeline& device : timeline_.devices) {
      for (Activity& activity : device.activities) activity.site = launches_.site_of(0, activity.site);
    }
    timeline_.finish();
  }

 private:
  struct Op {
    uint32_t external_id;
    StringId name;
  };

  StringId name_of(const KinetoEvent& event) { return timeline_.strings.add(unescape_json(event.name, scratch_)); }

  void add_work(const KinetoEvent& event) {
    const int64_t start_ns = thousandths(event.start).value_or(INT64_MAX);
    const int64_t duration_ns = thousandths(event.duration).value_or(-1);
    if (!is_valid_interval(start_ns, duration_ns)) {
      ++timeline_.dropped_records;
      return;
    }
    Operation operation = event.operation;
    operation.kind = static_cast<ActivityKind>(static_cast<int>(event.category) - static_cast<int>(Category::kKernel));
    operation.name = name_of(event);
    operation.stream = static_cast<uint32_t>(event.stream ? *event.stream : number_in(event.tid).value_or(0));
    // The correlation stands in for the site until the launches are all known.
    timeline_.device(event.device ? *event.device : number_in(event.pid).value_or(0))
        .activities.push_back({start_ns, duration_ns, timeline_.operations.add(operation), event.correlation});
  }

  Timeline& timeline_;
  LaunchContext launches_;
  PodVector<Op> ops_;
  std::string scratch_;
};

class KinetoReader {
 public:
  explicit KinetoReader(Input& input) : window_(input) {}

  Timeline read() {
    if (next_character() == '`') find({"\n"});
    const bool is_bare_list = next_character() == '[';
    window_.skip(1);
    is_bare_list ? read_events() : read_members();
    if (!saw_events_) {
      throw Error(wg::format("{} is JSON, but has no traceEvents{}", window_.name(),
                             cut_short_ ? " before it is cut short" : ""),
                  "Give the file that torch.profiler's export_chrome_trace() wrote.");
    }
    collector_.finish();
    add_warnings();
    return std::move(timeline_);
  }

 private:
  // Takes white space and commas. Zero at the end.
  char next_character() {
    while (window_.fill(1)) {
      JsonScanner scanner(window_.view());
      while (scanner.take(',')) {
      }
      window_.advance(scanner.position() - window_.view().data());
      if (!scanner.at_end()) return *scanner.position() != 0 ? *scanner.position() : '?';
    }
    cut_short_ = true;
    return 0;
  }

  // Runs `scan` at the current position, with as much text as it needs, and takes what it used. False if it got stuck.
  template <typename Scan>
  bool attempt(const Scan& scan) {
    window_.fill(kLookAhead);
    for (;;) {
      JsonScanner scanner(window_.view());
      bool succeeded = true;
      try {
        scan(scanner);
      } catch (const JsonScanner::Stuck&) {
        succeeded = false;
      }
      if (const size_t size = window_.view().size(); scanner.at_end()) {
        window_.fill(2 * size + 1);
        if (window_.view().size() > size) continue;
        if (succeeded) window_.advance(size);
        return succeeded;
      }
      if (succeeded && scanner.saw_flaw()) note_flaw(window_.position());
      if (succeeded) window_.advance(scanner.position() - window_.view().data());
      return succeeded;
    }
  }

  void note_flaw(uint64_t position) {
    if (flaws_++ == 0) first_flaw_ = position;
  }

  // Moves to the next of `marks` after this byte; false at the end of the input.
  bool find(std::initializer_list<std::string_view> marks) {
    constexpr size_t kLongestMark = 32;
    char last = 0;
    for (window_.skip(1); window_.fill(kLongestMark) || !window_.view().empty(); window_.advance(1)) {
      if (!is_space(window_.view()[0])) last = window_.view()[0];
      if (std::ranges::any_of(marks, [&](std::string_view mark) { return window_.view().starts_with(mark); }))
        return true;
    }
    cut_short_ = cut_short_ || last != '}';
    return false;
  }

  void read_members() {
    for (char c = next_character(); c != '}' && c != 0; c = next_character()) {
      bool at_events = false;
      const bool understood = attempt([&](JsonScanner& scanner) {
        const std::string_view key = scanner.key().value_or("");
        at_events = key == "traceEvents";
        at_events ? scanner.expect('[') : read_member(key, scanner);
        if (!at_events && scanner.peek() != ',' && scanner.peek() != '}') throw JsonScanner::Stuck();
      });
      if (understood && at_events) read_events();
      if (understood) continue;
      const uint64_t position = window_.position();
      const bool goes_on = find({"\"traceEvents\"", "\"baseTimeNanoseconds\"", "\"distributedInfo\""});
      if (!cut_short_) note_flaw(position);
      if (!goes_on) return;
    }
  }

  void read_member(std::string_view key, JsonScanner& scanner) {
    if (key == "baseTimeNanoseconds") {
      const int64_t base_ns = number_in(scanner.scalar()).value_or(0);
      if (is_valid_interval(base_ns, 0)) timeline_.origin_epoch_ns = base_ns;
    } else if (key == "distributedInfo" && scanner.take('{')) {
      while (const auto inner = scanner.key()) {
        inner == "rank" ? static_cast<void>(timeline_.rank = number_in(scanner.scalar())) : scanner.skip_value();
      }
    } else if (key == "deviceProperties" && scanner.take('[')) {
      for (; scanner.take('{'); scanner.take(',')) read_device(scanner);
      scanner.leave();
    } else {
      scanner.skip_value();
    }
  }

  void read_device(JsonScanner& scanner) {
    DeviceProperties properties;
    int64_t id = 0;
    std::string scratch;
    while (const auto key = scanner.key()) {
      int64_t* const number = key == "id"               ? &id
                              : key == "numSms"         ? &properties.multiprocessors
                              : key == "totalGlobalMem" ? &properties.memory_bytes
                              : key == "computeMajor"   ? &properties.compute_major
                              : key == "computeMinor"   ? &properties.compute_minor
                                                        : nullptr;
      if (number != nullptr) {
        *number = number_in(scanner.scalar()).value_or(0);
      } else if (key == "name") {
        properties.name = unescape_json(scanner.scalar(), scratch);
      } else {
        scanner.skip_value();
      }
    }
    timeline_.device(id).properties = properties;
  }

  bool read_event(bool repair) {
    KinetoEvent event;
    const bool understood = attempt([&](JsonScanner& scanner) { scan_event(scanner, repair, event = {}); });
    if (understood) collector_.add(event);
    lost_device_work_ = !understood && (event.is_device_work() || event.category == Category::kUnknown);
    return understood;
  }

  void read_events() {
    saw_events_ = true;
    for (char c = next_character(); c != 0; c = next_character()) {
      if (c == ']') return window_.advance(1);
      if (read_event(false)) continue;
      const uint64_t position = window_.position();
      const bool repaired = read_event(true);
      if (!repaired && !find_next_event()) return;
      note_flaw(position);
      timeline_.dropped_records += lost_device_work_ ? 1 : 0;
    }
  }

  bool find_next_event() {
    while (find({"{"})) {
      window_.fill(kLookAhead);
      JsonScanner scanner(window_.view().substr(1));
      scanner.peek();
      for (const std::string_view key : {"\"ph\"", "\"name\"", "\"cat\""}) {
        if (scanner.rest().starts_with(key)) return true;
      }
    }
    cut_short_ = true;
    return false;
  }

  void add_warnings() {
    if (flaws_ > 0) {
      timeline_.warn(wg::format("{} is not valid JSON in {}, first near byte {}. It was read all the same.",
                                window_.name(), plural(flaws_, "place"), first_flaw_));
    }
    if (cut_short_ || window_.cut_short()) {
      timeline_.warn(wg::format("{} is cut short. The figures cover only the events before the cut.", window_.name()));
    } else if (timeline_.devices.empty()) {
      timeline_.warn(wg::format(
          "{} has no kernel, copy or set. Profile PyTorch with ProfilerActivity.CUDA; for JAX or TensorFlow, "
          "give the *.xplane.pb file.",
          window_.name()));
    }
  }

  Window window_;
  Timeline timeline_{.format = "kineto"};
  Collector collector_{timeline_};
  bool saw_events_ = false;
  bool cut_short_ = false;
  bool lost_device_work_ = false;
  int64_t flaws_ = 0;
  uint64_t first_flaw_ = 0;
};

}  // namespace

bool looks_like_json(std::string_view start) {
  // An XSpace starts with a line feed, and its first length can read as a bracket.
  const std::string_view text = trim(start);
  const std::string_view after = text.empty() ? text : trim(text.substr(1));
  if (text.starts_with('{')) return after.empty() || after.starts_with('"') || after.starts_with('}');
  return text.starts_with('[') && (after.starts_with('{') || after.starts_with(']'));
}

Timeline read_kineto(Input& input) { return KinetoReader(input).read(); }

}  // namespace wg::trace
