#include "harness/verify/write_watch.h"

#include "kernels/core/fingerprint.h"

namespace aggbench {

WriteWatch::WriteWatch(const Problem& problem) : executor_(problem.executor) {
  const auto add_array = [&](const auto* elements, Index count) {
    if (elements != nullptr) add(elements, count * sizeof(*elements), "it writes to the matrix");
  };
  const CsrView& matrix = problem.matrix;
  const Factors factors = problem.factors.value_or(Factors{});
  add_array(matrix.offsets, matrix.rows + 1);
  add_array(matrix.columns, matrix.nnz);
  add_array(matrix.values, matrix.nnz);
  add_array(factors.row, matrix.rows);
  add_array(factors.column, matrix.cols);
}

void WriteWatch::add(const void* memory, std::size_t bytes, std::string fault) {
  pieces_.push_back({memory, bytes, fingerprint_of(memory, bytes), std::move(fault)});
}

std::optional<std::string> WriteWatch::first_fault() const {
  for (const Piece& piece : pieces_) {
    if (fingerprint_of(piece.memory, piece.bytes) != piece.fingerprint) return piece.fault;
  }
  return std::nullopt;
}

std::uint64_t WriteWatch::fingerprint_of(const void* memory, std::size_t bytes) const {
  auto sum = Buffer<std::uint64_t>::zeros(executor_, 1);
  add_fingerprint(executor_, static_cast<const std::uint16_t*>(memory),
                  static_cast<std::int64_t>(bytes / sizeof(std::uint16_t)), /*salt=*/0, sum.data());
  return sum.read(0);
}

}  // namespace aggbench
