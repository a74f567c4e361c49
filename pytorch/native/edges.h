#pragma once

#include "kernels/core/csr.h"

namespace aggbench::python {

/// Edges in any order, in an executor's memory, with ids that are known to be in range.
struct Edges {
  Index rows;
  Index cols;
  Index count;
  const Index* targets;
  const Index* sources;
  const float* values;  ///< May be null.
};

CsrBuffers matrix_of(const Executor& executor, const Edges& edges);

/// Whether two matrices with values hold the same entries. Waits for the executor.
bool are_equal(const Executor& executor, const CsrView& first, const CsrView& second);

}  // namespace aggbench::python
