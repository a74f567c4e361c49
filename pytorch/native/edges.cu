#include "kernels/core/parallel.cuh"
#include "kernels/transforms/coo.h"
#include "pytorch/native/edges.h"

namespace aggbench::python {

CsrBuffers matrix_of(const Executor& executor, const Edges& edges) {
  Buffer<Key> entries = tabulate<Key>(executor, edges.count, [edges] AGGBENCH_HD(Index i) {
    return pair_key(edges.targets[i], edges.sources[i]);
  });
  return csr_from_entries(edges.rows, edges.cols, std::move(entries), edges.values);
}

bool are_equal(const Executor& executor, const CsrView& first, const CsrView& second) {
  if (first.rows != second.rows || first.cols != second.cols || first.nnz != second.nnz) {
    return false;
  }
  Buffer<int> differs = Buffer<int>::zeros(executor, 1);
  int* flag = differs.data();
  parallel_for(executor, std::max(first.rows, first.nnz), [=] AGGBENCH_HD(Index i) {
    const bool row_differs = i < first.rows && first.offsets[i] != second.offsets[i];
    const bool entry_differs = i < first.nnz && (first.columns[i] != second.columns[i] ||
                                                 first.values[i] != second.values[i]);
    if (row_differs || entry_differs) atomic_max(flag, 1);
  });
  return differs.read(0) == 0;
}

}  // namespace aggbench::python
