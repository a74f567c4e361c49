#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "kernels/core/csr.h"

namespace aggbench {

enum class Order : std::uint8_t {
  given,
  random,     ///< A seeded shuffle, which removes whatever locality the ids had.
  degree,     ///< Longest rows first.
  minhash,    ///< Rows with similar neighbourhoods together.
  community,  ///< Communities, and then bisected_order().
};

inline constexpr std::array<std::string_view, 5> kOrderNames = {"given", "random", "degree",
                                                                "minhash", "community"};

constexpr std::string_view name_of(Order order) {
  return kOrderNames.at(static_cast<std::size_t>(order));
}

/// The row at each position of `order`.
Buffer<Index> rows_in_order(const Executor& executor, const CsrView& matrix, Order order);

/// The rows, each near where its middle entry's column is in `columns`. So a matrix's order of rows
/// gives its transpose one too, even if it is rectangular.
Buffer<Index> rows_following(const CsrView& matrix, const Buffer<Index>& columns);

/// The position of each value in `permutation`.
Buffer<Index> inverse_of(const Buffer<Index>& permutation);

/// The same graph with node `rows[i]` renamed i. A rectangular matrix keeps its column ids.
CsrBuffers relabel(const CsrView& matrix, const Buffer<Index>& rows);

}  // namespace aggbench
