// The expectation step of a spherical Gaussian mixture, on one panel.
#pragma once

#include "kernels/elementary.hpp"

namespace jennrich::JENNRICH_VARIANT {

// Differences are squared directly. Expanding the square would make this a matrix product, but would cancel
// for tight clusters that lie far apart.
template <int Means, int Vectors, class T>
void distance_tile(const T* panel, Index features, Index stride, const T* means, T* out) {
  Vec<T> totals[Means][Vectors] = {};
  for (Index f = 0; f < features; ++f) {
    Vec<T> x[Vectors];
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) x[v] = load(panel + f * stride + v * kLanes<T>);
    JENNRICH_UNROLL for (int j = 0; j < Means; ++j) {
      const Vec<T> mean = splat(means[j * features + f]);
      JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Vec<T> difference = x[v] - mean;
        totals[j][v] += difference * difference;
      }
    }
  }
  JENNRICH_UNROLL for (int j = 0; j < Means; ++j) {
    JENNRICH_UNROLL for (int v = 0; v < Vectors; ++v) store(out + j * stride + v * kLanes<T>, totals[j][v]);
  }
}

template <class T>
void distances(PanelView<const T> panel, const T* means, Index count, T* out) {
  constexpr int kMeans = kRegisters == 32 ? 8 : 5;
  for (Index j = 0; j < count; j += kMeans) {
    with_size<kMeans>(count - j, [&](auto rows) {
      for (Index n = 0; n < panel.length; n += 2 * kLanes<T>) {
        with_size<2>((panel.length - n) / kLanes<T>, [&](auto vectors) {
          distance_tile<rows.value, vectors.value>(panel.data + n, panel.features, panel.stride,
                                                   means + j * panel.features, out + j * panel.stride + n);
        });
      }
    });
  }
}

template <class T>
void posteriors(PanelView<const T> distances, Gaussians<T> model, const T* weights, T* shares,
                T* log_densities) {
  constexpr int kVectors = kPadding / kLanes<T> < 2 ? 1 : 2;
  for (Index n = 0; n < distances.length; n += kVectors * kLanes<T>) {
    const auto each = [&](auto body) __attribute__((always_inline)) {
      for (Index j = 0; j < model.count; ++j) {
        JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v)
            body(j, v, j * distances.stride + n + v * kLanes<T>);
      }
    };
    Vec<T> peak[kVectors], total[kVectors] = {};
    for (Vec<T>& value : peak) value = splat(-T(__builtin_inf()));
    each([&](Index j, int v, Index at) {
      const Vec<T> term = model.offsets[j] - model.slopes[j] * load(distances.data + at);
      store(shares + at, term);
      peak[v] = greatest(peak[v], term);
    });
    each([&](Index, int v, Index at) {
      const Vec<T> density = exp_negative<T>(load(shares + at) - peak[v]);
      store(shares + at, density);
      total[v] += density;
    });
    JENNRICH_UNROLL for (int v = 0; v < kVectors; ++v) {
      store(log_densities + n + v * kLanes<T>, peak[v] + log_positive<T>(total[v]));
      total[v] = load(weights + n + v * kLanes<T>) / total[v];
    }
    each([&](Index, int v, Index at) { store(shares + at, load(shares + at) * total[v]); });
  }
}

template <class T>
void rank_components(PanelView<const T> distances, Gaussians<T> model, std::int32_t* labels, T* margins) {
  for (Index n = 0; n < distances.length; n += kLanes<T>) {
    const auto term = [&](Index j) {
      return model.offsets[j] - model.slopes[j] * load(distances.data + j * distances.stride + n);
    };
    Vec<T> best = term(0), second = splat(-T(__builtin_inf())), winner = {};
    for (Index j = 1; j < model.count; ++j) {
      const Vec<T> value = term(j);
      winner = value > best ? splat(T(j)) : winner;
      second = greatest(second, least(best, value));
      best = greatest(best, value);
    }
    store(labels + n, __builtin_convertvector(winner, Vec<std::int32_t, kLanes<T>>));
    store(margins + n, best - second);
  }
}

}  // namespace jennrich::JENNRICH_VARIANT
