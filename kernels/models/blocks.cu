#include <algorithm>

#include "kernels/core/parallel.cuh"
#include "kernels/models/blocks.h"
#include "kernels/transforms/coo.h"

namespace aggbench {
namespace {

/// With more of the nodes than this, copying the input's rows costs more than it saves.
constexpr double kLargestCopiedShare = 0.5;

Level in_order(const Buffer<Index>& order, const NodeSet& nodes) {
  const Index* node = order.data();
  const std::uint8_t* is_member = nodes.data();
  const Buffer<Index> positions =
      indices_where(order.executor(), static_cast<Index>(order.size()),
                    [=] AGGBENCH_HD(Index i) { return is_member[node[i]] != 0; });
  return {static_cast<Index>(positions.size()), gather(node, positions)};
}

/// For each of `count` values, its position in `list`, or -1.
Buffer<Index> positions_in(const Buffer<Index>& list, Index count) {
  Buffer<Index> positions(list.executor(), count);
  list.executor().set_bytes(positions.data(), 0xff, positions.bytes());
  const Index* value = list.data();
  Index* position = positions.data();
  parallel_for(list.executor(), static_cast<Index>(list.size()),
               [=] AGGBENCH_HD(Index i) { position[value[i]] = i; });
  return positions;
}

CsrBuffers selected_rows(const CsrView graph, const Buffer<Index>& rows) {
  const Executor& executor = rows.executor();
  const Index* row = rows.data();
  CsrBuffers matrix{.rows = static_cast<Index>(rows.size()), .cols = graph.cols};
  matrix.offsets = offsets_of(executor, matrix.rows,
                              [=] AGGBENCH_HD(Index i) { return graph.row_length(row[i]); });
  const CsrView shape = matrix.view();
  const Buffer<Index> edges =
      tabulate<Index>(executor, matrix.offsets.read(matrix.rows), [=] AGGBENCH_HD(Index edge) {
        const Index i = shape.row_of(edge);
        return graph.offsets[row[i]] + (edge - shape.offsets[i]);
      });
  matrix.columns = gather(graph.columns, edges);
  matrix.values = gather(graph.values, edges);
  return matrix;
}

CsrBuffers with_new_columns(const CsrView matrix, const Buffer<Index>& new_columns, Index cols) {
  const Index* new_column = new_columns.data();
  Buffer<Key> entries =
      tabulate<Key>(new_columns.executor(), matrix.nnz, [=] AGGBENCH_HD(Index edge) {
        return pair_key(matrix.row_of(edge), new_column[matrix.columns[edge]]);
      });
  return csr_from_entries(matrix.rows, cols, std::move(entries), matrix.values);
}

/// Points `factors` at those of a level's nodes, and returns the array that they are then in.
Buffer<float> select_factors(const float*& factors, const Level& level) {
  if (factors == nullptr || level.is_whole()) return {};
  Buffer<float> selected = gather(factors, level.nodes);
  factors = selected.data();
  return selected;
}

}  // namespace

std::vector<Level> needed_levels(const CsrView& matrix, const Buffer<Index>& order,
                                 const NodeSet& training, int layers, double whole_above) {
  std::vector<Level> levels;
  levels.push_back(in_order(order, training));
  NodeSet needed = within_hops(matrix, training, 0);
  for (int level = layers - 1; level >= 0; --level) {
    needed = within_hops(matrix, needed, 1);
    Level listed = in_order(order, needed);
    const bool is_large =
        listed.count > (level == 0 ? kLargestCopiedShare : whole_above) * matrix.rows;
    levels.push_back(is_large || levels.back().is_whole() ? Level{matrix.rows} : std::move(listed));
  }
  std::reverse(levels.begin(), levels.end());
  return levels;
}

Block::Block(const Problem& graph, const Level& sources, const Level& targets)
    : problem_(graph), has_all_sources_(sources.is_whole()) {
  problem_.details = nullptr;
  if (targets.is_whole()) return;
  matrix_ = selected_rows(graph.matrix, targets.nodes);
  if (sources.is_whole()) {
    source_of_target_ = Buffer<Index>(graph.executor, targets.nodes.data(), targets.count);
  } else {
    const Buffer<Index> source_of_node = positions_in(sources.nodes, graph.matrix.cols);
    matrix_ = with_new_columns(matrix_.view(), source_of_node, sources.count);
    source_of_target_ = gather(source_of_node.data(), targets.nodes);
  }
  target_of_source_ = positions_in(source_of_target_, sources.count);
  problem_.matrix = matrix_.view();
  if (!problem_.factors) return;
  row_factors_ = select_factors(problem_.factors->row, targets);
  column_factors_ = select_factors(problem_.factors->column, sources);
}

Problem Block::problem(Index width) const {
  Problem problem = problem_;
  problem.width = width;
  return problem;
}

}  // namespace aggbench
