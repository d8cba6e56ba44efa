#include "jennrich/moments.hpp"

#include "moments/pivoted_sums.hpp"

namespace jennrich {
namespace {

Projection one_block(Index n_features, MatrixView<double> basis) {
  require(n_features >= 1, "n_features must be at least 1, but is ", n_features);
  Projection projection;
  projection.add_block(n_features, basis, "projection");
  return projection;
}

}  // namespace

struct Moments::Accumulator : PivotedSums<PackedCube> {
  explicit Accumulator(const Projection& projection) : PivotedSums(projection, projection.width() + 1) {}
};

Moments::Moments(Index n_features, MatrixView<double> projection)
    : self_(std::make_unique<Accumulator>(one_block(n_features, projection))) {}

Moments::Moments(const State& state, MatrixView<double> projection)
    : Moments(state.pivot.size(), projection) {
  self_->restore(state);
}

Moments::Moments(const Moments& other) : self_(std::make_unique<Accumulator>(*other.self_)) {}
Moments::Moments(Moments&& other) noexcept = default;
Moments::~Moments() = default;

Moments& Moments::operator=(Moments other) noexcept {
  self_.swap(other.self_);
  return *this;
}

Moments& Moments::update(const Rows& rows, VectorView<double> weights, const Execution& execution) {
  self_->update(rows, weights, execution);
  return *this;
}

Moments& Moments::merge(const Moments& other) {
  self_->merge(*other.self_);
  return *this;
}

Index Moments::n_features() const { return self_->n_features(); }
std::int64_t Moments::n_samples() const { return self_->n_samples(); }
double Moments::total_weight() const { return self_->total_weight(); }
Moments::State Moments::state() const { return self_->state(); }

Vector<double> Moments::mean() const { return self_->mean(); }
Matrix<double> Moments::raw2() const { return self_->about_origin().second_sums(self_->inverse_weight()); }
Tensor<double> Moments::raw3() const { return self_->about_origin().dense(1, self_->inverse_weight()); }
Matrix<double> Moments::central2() const { return self_->about_mean().second_sums(self_->inverse_weight()); }
Tensor<double> Moments::central3() const { return self_->about_mean().dense(1, self_->inverse_weight()); }

}  // namespace jennrich
