#include "trace/read_trace.hpp"

#include "base/format.hpp"
#include "base/input.hpp"
#include "trace/xspace_reader.hpp"

namespace wg::trace {

Timeline read_trace(const Path& path) {
  Input input(path);
  if (!looks_like_xspace(input.peek(4096))) {
    throw Error(wg::format("{} is not a trace", input.name()), "Give an XSpace (*.xplane.pb).");
  }
  Timeline timeline = read_xspace(input);
  timeline.files = {input.name()};
  return timeline;
}

}  // namespace wg::trace
