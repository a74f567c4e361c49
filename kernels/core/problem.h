#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "kernels/core/csr.h"
#include "kernels/core/executor.h"
#include "kernels/core/precision.h"

namespace aggbench {

/// Weights that factor by node: the value at (r, c) is row[r] * column[c], rounded to fp32.
/// A null array stands for ones.
struct Factors {
  const float* row = nullptr;
  const float* column = nullptr;
};

/// What an operation adds to a problem, such as a training set or an expression.
struct ProblemDetails {
  virtual ~ProblemDetails() = default;
};

/// All that a strategy may know before it sees features. The arrays are in `executor`'s memory,
/// and outlive every plan made from them.
struct Problem {
  Executor executor;
  CsrView matrix;  ///< Always with values, even where `factors` describes them too.
  std::optional<Factors> factors;
  Index width = 0;
  Precision precision = Precision::fp32;
  Index heads = 1;  ///< Of attention. It divides the width.
  std::shared_ptr<const ProblemDetails> details = nullptr;
  /// The graph's nodes in community order, if that is known. It stands in for the search in any
  /// matrix made from this one that still has a row for each.
  std::span<const Index> community_order = {};

  /// The details, which must be those of the operation that defines `Details`.
  template <class Details>
  [[nodiscard]] const Details& details_as() const {
    return dynamic_cast<const Details&>(*details);
  }

  /// Element counts of X (one row for each source) and of Y (one for each target).
  [[nodiscard]] std::int64_t source_elements() const { return std::int64_t{matrix.cols} * width; }
  [[nodiscard]] std::int64_t target_elements() const { return std::int64_t{matrix.rows} * width; }
};

/// The widest features of a problem, which keeps feature slices within a grid's second axis.
inline constexpr Index kMaxWidth = 32768;

}  // namespace aggbench
