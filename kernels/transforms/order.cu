#include "kernels/core/parallel.cuh"
#include "kernels/core/random.h"
#include "kernels/transforms/bisection.h"
#include "kernels/transforms/coo.h"
#include "kernels/transforms/minhash_order.h"
#include "kernels/transforms/order.h"

namespace aggbench {

Buffer<Index> rows_in_order(const Executor& executor, const CsrView& matrix, Order order) {
  if (order == Order::minhash) return minhash_order(executor, matrix);
  if (order == Order::community) return bisected_order(matrix, find_communities(executor, matrix));
  if (order == Order::given) {
    return tabulate<Index>(executor, matrix.rows, [] AGGBENCH_HD(Index row) { return row; });
  }
  constexpr std::uint64_t kShuffleSeed = 0x5eed;
  Buffer<Key> keys = tabulate<Key>(executor, matrix.rows, [=] AGGBENCH_HD(Index row) -> Key {
    if (order == Order::random) return random_bits(kShuffleSeed, row);
    return matrix.nnz - matrix.row_length(row);
  });
  return sort_keys(keys);
}

Buffer<Index> rows_following(const CsrView& matrix, const Buffer<Index>& columns) {
  const Buffer<Index> positions = inverse_of(columns);
  const Index* position = positions.data();
  Buffer<Key> keys =
      tabulate<Key>(columns.executor(), matrix.rows, [=] AGGBENCH_HD(Index row) -> Key {
        const Index length = matrix.row_length(row);
        return length == 0 ? 0 : position[matrix.columns[matrix.offsets[row] + length / 2]];
      });
  return sort_keys(keys, bits_for(matrix.cols));
}

Buffer<Index> inverse_of(const Buffer<Index>& permutation) {
  Buffer<Index> inverse(permutation.executor(), permutation.size());
  const Index* value = permutation.data();
  Index* position = inverse.data();
  parallel_for(permutation.executor(), static_cast<Index>(permutation.size()),
               [=] AGGBENCH_HD(Index i) { position[value[i]] = i; });
  return inverse;
}

CsrBuffers relabel(const CsrView& matrix, const Buffer<Index>& rows) {
  const Buffer<Index> new_ids = inverse_of(rows);
  const Index* new_id = new_ids.data();
  Buffer<Key> entries = tabulate<Key>(rows.executor(), matrix.nnz, [=] AGGBENCH_HD(Index edge) {
    const Index column = matrix.columns[edge];
    return pair_key(new_id[matrix.row_of(edge)],
                    matrix.rows == matrix.cols ? new_id[column] : column);
  });
  return csr_from_entries(matrix.rows, matrix.cols, std::move(entries), matrix.values);
}

}  // namespace aggbench
