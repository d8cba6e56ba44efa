// The one way in which threads add things up.
#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "runtime/team.hpp"

namespace jennrich {

/// Sums over a range, with the same bits on any number of threads.
///
/// Each worker gets a state from `make`. It takes a segment at a time, and calls add(state, first, count) on
/// runs of up to `step` items. Then drain(state) moves what it has gathered into the total, for one segment
/// at a time and in order. `segments` has count(), begin(i) and end(i), as `Blocks` does.
template <class Segments, class Make, class Add, class Drain>
void reduce(Team& team, const Segments& segments, Index step, Make make, Add add, Drain drain) {
  using Slot = std::optional<std::invoke_result_t<Make>>;
  // The caller's own slot is apart, so that one thread allocates nothing.
  Slot own;
  std::vector<Slot> others(segments.count() > 1 ? team.size() - 1 : 0);
  std::atomic<Index> turn{0};

  team.for_each(segments.count(), [&](Index segment, int worker) {
    Slot& state = worker == 0 ? own : others[worker - 1];
    if (!state) state.emplace(make());
    const Index begin = segments.begin(segment);
    const Index end = segments.end(segment);
    for (Index first = begin; first < end; first += step) {
      if (first > begin) team.checkpoint();
      add(*state, first, std::min(step, end - first));
    }
    while (turn.load(std::memory_order_acquire) != segment) team.wait_briefly();
    drain(*state);
    turn.store(segment + 1, std::memory_order_release);
  });
}

}  // namespace jennrich
