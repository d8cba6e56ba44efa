// Comparing the features of a panel of log scores, for each observation.
#pragma once

#include "kernels/elementary.hpp"

namespace jennrich::JENNRICH_VARIANT {

// Two vectors at a time hide the latency of a running maximum or sum, where the padding allows it.
template <class T>
constexpr int kVectorsAtOnce = kPadding / kLanes<T> < 2 ? 1 : 2;

template <class T>
void softmax(PanelView<const T> scores, const T* weights, T* out, T* log_sums) {
  constexpr int kVectors = kVectorsAtOnce<T>;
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
  constexpr int kVectors = kVectorsAtOnce<T>;
  for (Index n = 0; n < scores.length; n += kVectors * kLanes<T>) {
    Vec<T> best[kVectors];
    Vec<T> second[kVectors];
    Vec<T> winner[kVectors] = {};
    JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v) {
      best[v] = load(scores.data + n + v * kLanes<T>);
      second[v] = splat(-T(__builtin_inf()));
    }
    for (Index j = 1; j < scores.features; ++j) {
      const Vec<T> label = splat(T(j));
      JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Vec<T> value = load(scores.data + j * scores.stride + n + v * kLanes<T>);
        winner[v] = value > best[v] ? label : winner[v];
        second[v] = greatest(second[v], least(best[v], value));
        best[v] = greatest(best[v], value);
      }
    }
    JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v) {
      store(labels + n + v * kLanes<T>, __builtin_convertvector(winner[v], Vec<std::int32_t, kLanes<T>>));
      store(margins + n + v * kLanes<T>, best[v] - second[v]);
    }
  }
}

}  // namespace jennrich::JENNRICH_VARIANT
