#include "families/completion.hpp"

#include "families/gaussian.hpp"

namespace jennrich {
namespace {

// By back substitution on the leading `size` rows. A library call would cost more than these few entries do.
template <class Vector>
void solve_upper(const Mat<double>& triangle, Index size, Vector&& values) {
  for (Index i = size - 1; i >= 0; --i) {
    values[i] /= triangle(i, i);
    for (Index above = 0; above < i; ++above) values[above] -= triangle(above, i) * values[i];
  }
}

}  // namespace

Completion::Completion(Index n_features)
    : basis_(n_features, n_features),
      triangle_(n_features, n_features),
      whitened_(n_features),
      loadings_(n_features) {}

// Modified Gram-Schmidt.
void Completion::factor(const Covariance& covariance) {
  factored_gaps_ = gaps_;
  factored_whitener_ = covariance.whitener().data();
  log_volume_ = 0;
  for (Index i = 0; i < Index(gaps_.size()); ++i) {
    auto column = basis_.col(i);
    column = covariance.whitener().col(gaps_[i]);
    for (Index earlier = 0; earlier < i; ++earlier) {
      triangle_(earlier, i) = basis_.col(earlier).dot(column);
      column -= triangle_(earlier, i) * basis_.col(earlier);
    }
    triangle_(i, i) = column.norm();
    column *= 1 / triangle_(i, i);
    log_volume_ += kLog2Pi / 2 - std::log(triangle_(i, i));
  }
}

void Completion::complete(const Covariance& covariance, Col<double>& deviation) {
  gaps_.clear();
  for (Index f = 0; f < deviation.size(); ++f) {
    if (!std::isnan(deviation[f])) continue;
    gaps_.push_back(f);
    deviation[f] = 0;
  }
  if (gaps_ != factored_gaps_ || covariance.whitener().data() != factored_whitener_) factor(covariance);

  for (Index f = 0; f < deviation.size(); ++f) {
    whitened_[f] = covariance.whitener().row(f).head(f + 1).dot(deviation.head(f + 1));
  }
  const Index n_gaps = static_cast<Index>(gaps_.size());
  for (Index i = 0; i < n_gaps; ++i) {
    loadings_[i] = basis_.col(i).dot(whitened_);
    whitened_ -= loadings_[i] * basis_.col(i);
  }
  solve_upper(triangle_, n_gaps, loadings_);
  for (Index i = 0; i < n_gaps; ++i) deviation[gaps_[i]] = -loadings_[i];
}

// That covariance is the inverse of R'R.
void Completion::add_uncertainty(double weight, Eigen::Map<RowMat<double>> scatter) {
  for (Index l = 0; l < Index(gaps_.size()); ++l) {
    Col<double>& column = loadings_;
    column.head(l + 1) = Col<double>::Unit(l + 1, l);
    solve_upper(triangle_, l + 1, column);
    for (Index a = 0; a <= l; ++a) {
      for (Index b = 0; b <= l; ++b) scatter(gaps_[a], gaps_[b]) += weight * column[a] * column[b];
    }
  }
}

}  // namespace jennrich
