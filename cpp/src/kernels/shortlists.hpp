// Finding each row's few likely components, and the work on one row and one component.
#pragma once

#include "kernels/shortlist_kernels.hpp"
#include "kernels/simd.hpp"

namespace jennrich::JENNRICH_VARIANT {

// Each lane keeps a sorted list, through which every score sinks without a branch.
inline void rank_spheres(PanelView<float> products, const float* squared_norms, ExpandedSpheres spheres,
                         float* best_scores, std::int32_t* best_components) {
  using Components = Vec<std::int32_t>;
  for (Index n = 0; n < products.length; n += kLanes<float>) {
    const Vec<float> norm = load(squared_norms + n);
    Vec<float> scores[kShortlist];
    Components components[kShortlist] = {};
    for (Vec<float>& score : scores) score = splat(-__builtin_inff());

    for (Index j = 0; j < products.features; ++j) {
      float* at = products.data + j * products.stride + n;
      const Vec<float> distance = norm + spheres.norms[j] - 2 * load(at);
      Vec<float> score = spheres.offsets[j] - spheres.slopes[j] * distance;
      Components component = splat(std::int32_t(j));
      store(at, score);
      JENNRICH_UNROLL for (int place = 0; place < kShortlist; ++place) {
        const auto wins = score > scores[place];
        const Vec<float> lower_score = wins ? scores[place] : score;
        const Components lower_component = wins ? components[place] : component;
        scores[place] = greatest(score, scores[place]);
        components[place] = wins ? component : components[place];
        score = lower_score;
        component = lower_component;
      }
    }
    JENNRICH_UNROLL for (int place = 0; place < kShortlist; ++place) {
      store(best_scores + place * products.stride + n, scores[place]);
      store(best_components + place * products.stride + n, components[place]);
    }
  }
}

template <class T>
T squared_distance(const T* row, const T* mean, Index length) {
  constexpr int kChains = 4;  // hides the latency of a multiply-add
  constexpr int kStep = kLanes<T>;
  Vec<T> totals[kChains] = {};
  const auto add = [&](int chain, Index at) __attribute__((always_inline)) {
    const Vec<T> difference = load(row + at) - load(mean + at);
    totals[chain] += difference * difference;
  };
  Index f = 0;
  for (; f + kChains * kStep <= length; f += kChains * kStep) {
    JENNRICH_UNROLL for (int chain = 0; chain < kChains; ++chain) add(chain, f + chain * kStep);
  }
  for (; f + kStep <= length; f += kStep) add(0, f);
  T total = sum(totals[0] + totals[1] + (totals[2] + totals[3]));
  for (; f < length; ++f) total += (row[f] - mean[f]) * (row[f] - mean[f]);
  return total;
}

template <class T>
void add_difference(const T* __restrict row, const T* __restrict mean, Index length, T weight,
                    T* __restrict sums) {
  for (Index f = 0; f < length; ++f) sums[f] += weight * (row[f] - mean[f]);
}

constexpr ShortlistKernels kShortlistKernels{rank_spheres,
                                             {squared_distance<double>, add_difference<double>},
                                             {squared_distance<float>, add_difference<float>}};

}  // namespace jennrich::JENNRICH_VARIANT
