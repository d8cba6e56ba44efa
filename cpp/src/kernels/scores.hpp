// Comparing the features of a panel of log scores, for each observation.
#pragma once

#include "kernels/elementary.hpp"

namespace jennrich::JENNRICH_VARIANT {

template <class T>
void softmax(PanelView<const T> scores, const T* weights, T* out, T* log_sums) {
  // Two vectors at a time hide the latency of the running maximum and sum, where the padding allows it.
  constexpr int kVectors = kPadding / kLanes<T> < 2 ? 1 : 2;
  for (Index n = 0; n < scores.length; n += kVectors * kLanes<T>) {
    const auto each = [&](auto body) __attribute__((always_inline)) {
      for (Index j = 0; j < scores.features; ++j) {
        JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v) body(v, j * scores.stride + n + v * kLanes<T>);
      }
    };
    Vec<T> peak[kVectors];
    for (Vec<T>& value : peak) value = splat(-T(__builtin_inf()));
    each([&](int v, Index at) { peak[v] = greatest(peak[v], load(scores.data + at)); });

    Vec<T> total[kVectors] = {};
    each([&](int v, Index at) {
      const Vec<T> term = exp_negative<T>(load(scores.data + at) - peak[v]);
      store(out + at, term);
      total[v] += term;
    });

    Vec<T> scale[kVectors];
    JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v) {
      store(log_sums + n + v * kLanes<T>, peak[v] + log_positive<T>(total[v]));
      scale[v] = load(weights + n + v * kLanes<T>) / total[v];
    }
    each([&](int v, Index at) { store(out + at, load(out + at) * scale[v]); });
  }
}

template <class T>
void arg_max(PanelView<const T> scores, std::int32_t* labels, T* margins) {
  for (Index n = 0; n < scores.length; n += kLanes<T>) {
    Vec<T> best = load(scores.data + n);
    Vec<T> second = splat(-T(__builtin_inf()));
    Vec<T> winner = {};
    for (Index j = 1; j < scores.features; ++j) {
      const Vec<T> value = load(scores.data + j * scores.stride + n);
      winner = value > best ? splat(T(j)) : winner;
      second = greatest(second, least(best, value));
      best = greatest(best, value);
    }
    store(labels + n, __builtin_convertvector(winner, Vec<std::int32_t, kLanes<T>>));
    store(margins + n, best - second);
  }
}

}  // namespace jennrich::JENNRICH_VARIANT
