#include "jennrich/cross_moments.hpp"

#include "moments/pivoted_sums.hpp"

namespace jennrich {
namespace {

Projection three_blocks(const CrossMoments::Sizes& sizes, const CrossMoments::Projections& bases) {
  constexpr const char* kNames[] = {"projections[0]", "projections[1]", "projections[2]"};
  Projection projection;
  for (int view = 0; view < 3; ++view) {
    require(sizes[view] >= 1, "view_sizes[", view, "] must be at least 1, but is ", sizes[view]);
    projection.add_block(sizes[view], bases[view], kNames[view]);
  }
  return projection;
}

CrossMoments::Pairs pairs_of(const CrossCube& cube, double scale) {
  return {cube.second_sums(0, 1, scale), cube.second_sums(0, 2, scale), cube.second_sums(1, 2, scale)};
}

}  // namespace

struct CrossMoments::Accumulator : PivotedSums<CrossCube> {
  explicit Accumulator(const Projection& projection)
      : PivotedSums(projection, {projection.width(0), projection.width(1), projection.width(2)}) {}
};

CrossMoments::CrossMoments(const Sizes& view_sizes, const Projections& projections)
    : self_(std::make_unique<Accumulator>(three_blocks(view_sizes, projections))) {}

CrossMoments::CrossMoments(const State& state, const Sizes& view_sizes, const Projections& projections)
    : CrossMoments(view_sizes, projections) {
  self_->restore(state);
}

CrossMoments::CrossMoments(const CrossMoments& other) : self_(std::make_unique<Accumulator>(*other.self_)) {}
CrossMoments::CrossMoments(CrossMoments&& other) noexcept = default;
CrossMoments::~CrossMoments() = default;

CrossMoments& CrossMoments::operator=(CrossMoments other) noexcept {
  self_.swap(other.self_);
  return *this;
}

CrossMoments& CrossMoments::update(const Rows& rows, VectorView<double> weights, const Execution& execution) {
  self_->update(rows, weights, execution);
  return *this;
}

CrossMoments& CrossMoments::merge(const CrossMoments& other) {
  const Sizes ours = view_sizes(), theirs = other.view_sizes();
  require(theirs == ours, "cannot merge moments of views (", theirs[0], ", ", theirs[1], ", ", theirs[2],
          ") into moments of (", ours[0], ", ", ours[1], ", ", ours[2], ")");
  self_->merge(*other.self_);
  return *this;
}

CrossMoments::Sizes CrossMoments::view_sizes() const {
  const Projection& projection = self_->projection();
  return {projection.n_features(0), projection.n_features(1), projection.n_features(2)};
}

Index CrossMoments::n_features() const { return self_->n_features(); }
std::int64_t CrossMoments::n_samples() const { return self_->n_samples(); }
double CrossMoments::total_weight() const { return self_->total_weight(); }
CrossMoments::State CrossMoments::state() const { return self_->state(); }
Vector<double> CrossMoments::mean() const { return self_->mean(); }

CrossMoments::Pairs CrossMoments::raw2() const {
  return pairs_of(self_->about_origin(), self_->inverse_weight());
}

Tensor<double> CrossMoments::raw3() const {
  return self_->about_origin().third_sums(self_->inverse_weight());
}

CrossMoments::Pairs CrossMoments::central2() const {
  return pairs_of(self_->about_mean(), self_->inverse_weight());
}

Tensor<double> CrossMoments::central3() const {
  return self_->about_mean().third_sums(self_->inverse_weight());
}

}  // namespace jennrich
