#include "kernels/core/parallel.cuh"
#include "kernels/transforms/panels.h"

namespace aggbench {
namespace {

/// A band gets slabs for as long as this many of its rows have a column of their own left.
constexpr int kFewestRowsInSlab = 13;

/// Where the groups that only one row uses lie among that row's, and how many slabs they make.
struct Slabs {
  Buffer<Index> layers;   ///< Of each group: its slab within its band, or -1 if it is in none.
  Buffer<Index> offsets;  ///< For each band, the slabs before it; then their number.
};

Slabs choose_slabs(const PanelGroups& groups, Index bands) {
  const Executor& executor = groups.starts.executor();
  const Index group_count = groups.count();
  const Index* start = groups.starts.data();
  const Index* rank = groups.ranks.data();
  const Index ranks = bands * kBandRows;
  Buffer<Key> owners = tabulate<Key>(executor, group_count, [=] AGGBENCH_HD(Index group) {
    return Key(start[group + 1] - start[group] == 1 ? rank[start[group]] : ranks);
  });
  const Buffer<Index> by_owner = sort_keys(owners, bits_for(ranks));
  const Key* owner = owners.data();
  const Buffer<Index> owner_starts = tabulate<Index>(
      executor, ranks + 1,
      [=] AGGBENCH_HD(Index row) { return lower_bound(owner, 0, group_count, Key(row)); });
  const Index* owner_start = owner_starts.data();

  Slabs slabs{.layers = Buffer<Index>(executor, group_count)};
  slabs.offsets = offsets_of(executor, bands, [=] AGGBENCH_HD(Index band) {
    const auto own_columns = [&](int row) {
      return owner_start[band * kBandRows + row + 1] - owner_start[band * kBandRows + row];
    };
    Index layers = 0;
    for (int row = 0; row < kBandRows; ++row) {
      int rows_with_as_many = 0;
      for (int other = 0; other < kBandRows; ++other)
        rows_with_as_many += own_columns(other) >= own_columns(row);
      if (rows_with_as_many >= kFewestRowsInSlab) layers = std::max(layers, own_columns(row));
    }
    return layers;
  });
  const Index* offset = slabs.offsets.data();
  const Index* group_at = by_owner.data();
  Index* layers = slabs.layers.data();
  parallel_for(executor, group_count, [=] AGGBENCH_HD(Index i) {
    const auto row = static_cast<Index>(owner[i]);
    const Index layer = i - owner_start[row];
    const bool is_in_slab =
        row < ranks && layer < offset[row / kBandRows + 1] - offset[row / kBandRows];
    layers[group_at[i]] = is_in_slab ? layer : -1;
  });
  return slabs;
}

/// The groups of each panel: first those for Tensor Cores, by the bands that they touch, and then
/// those in slabs.
struct OrderedColumns {
  static constexpr int kKindBits = kBands + 1;
  static constexpr Key kInSlab = 1 << kBands;

  Buffer<Index> groups;
  Buffer<Index> starts;  ///< For each panel, of its first kind and of its second.
};

OrderedColumns order_columns(const PanelGroups& groups, const Slabs& slabs, Index panels) {
  const Executor& executor = groups.starts.executor();
  const auto group_count = static_cast<Index>(slabs.layers.size());
  const Index* start = groups.starts.data();
  const Index* rank = groups.ranks.data();
  const Index* layer = slabs.layers.data();
  Buffer<Key> keys = tabulate<Key>(executor, group_count, [=] AGGBENCH_HD(Index group) {
    Key bands = 0;
    for (Index i = start[group]; i < start[group + 1]; ++i)
      bands |= 1U << (rank[i] % kPanelRows / kBandRows);
    return Key(rank[start[group]] / kPanelRows) << OrderedColumns::kKindBits |
           (layer[group] >= 0 ? OrderedColumns::kInSlab : bands);
  });
  OrderedColumns order{.groups = sort_keys(keys, bits_for(panels) + OrderedColumns::kKindBits)};
  const Key* key = keys.data();
  order.starts = tabulate<Index>(executor, 2 * panels, [=] AGGBENCH_HD(Index i) {
    return lower_bound(key, 0, group_count, i * OrderedColumns::kInSlab);
  });
  return order;
}

/// An unused place reads a column of its step again, which costs no more traffic and brings in no
/// Inf or NaN that the step does not have.
void fill_unused_places(Buffer<PanelStep>& all_steps) {
  PanelStep* steps = all_steps.data();
  parallel_for(all_steps.executor(), static_cast<Index>(all_steps.size()),
               [=] AGGBENCH_HD(Index i) {
                 Index largest = 0;
                 for (const Index column : steps[i].columns) largest = std::max(largest, column);
                 for (Index& column : steps[i].columns)
                   column = (column == 0 ? largest : column) - 1;
               });
}

}  // namespace

Panels make_panels(const CsrView& matrix, const Factors& factors, const Buffer<Index>& order) {
  const Executor& executor = order.executor();
  const Index panel_count = ceil_div(matrix.rows, kPanelRows);
  const PanelGroups groups = group_nonzeros(matrix, order, kPanelRows);
  const Slabs slabs = choose_slabs(groups, panel_count * kBands);
  const OrderedColumns columns = order_columns(groups, slabs, panel_count);
  const Index* starts = columns.starts.data();
  const auto first_column = [=] AGGBENCH_HD(std::int64_t panel, int kind) {
    return starts[2 * panel + kind];
  };
  const Index* slab_offset = slabs.offsets.data();
  const auto slabs_before = [=] AGGBENCH_HD(std::int64_t panel) {
    return slab_offset[panel * kBands];
  };

  Panels panels;
  panels.step_offsets = offsets_of(executor, panel_count, [=] AGGBENCH_HD(Index panel) {
    return ceil_div(first_column(panel, 1) - first_column(panel, 0), kPanelStepColumns) +
           slabs_before(panel + 1) - slabs_before(panel);
  });
  panels.steps = Buffer<PanelStep>::zeros(executor, panels.step_offsets.read(panel_count));

  PanelStep* steps = panels.steps.data();
  const Index* step_offset = panels.step_offsets.data();
  const Index* column_of = groups.columns.data();
  const Index* rank = groups.ranks.data();
  const Index* start = groups.starts.data();
  const Index* layer = slabs.layers.data();
  const Index* group_at = columns.groups.data();
  parallel_for(executor, static_cast<Index>(columns.groups.size()), [=] AGGBENCH_HD(Index i) {
    const Index group = group_at[i];
    const Index first_rank = rank[start[group]];
    const Index panel = first_rank / kPanelRows;
    Index step = step_offset[panel] + (i - first_column(panel, 0)) / kPanelStepColumns;
    int place = (i - first_column(panel, 0)) % kPanelStepColumns;
    if (layer[group] >= 0) {
      const Index later_slabs = slabs_before(panel + 1) - slab_offset[first_rank / kBandRows];
      step = step_offset[panel + 1] - later_slabs + layer[group];
      place = slab_column_of(first_rank % kPanelRows);
    }
    for (Index member = start[group]; member < start[group + 1]; ++member) {
      const Cell cell = cell_at(rank[member] % kPanelRows, place);
      fetch_add(steps[step].masks + cell.word, 1U << cell.bit);
    }
    const Index column = column_of[group];
    steps[step].scales[place] = factor_at(factors.column, column);
    // Counted from 1 until the unused places are filled.
    steps[step].columns[place] = column + 1;
  });
  fill_unused_places(panels.steps);

  panels.rows = panel_rows(factors, order, kPanelRows);
  panels.slabs = slabs.offsets.read(slabs.offsets.size() - 1);
  return panels;
}

}  // namespace aggbench
