#pragma once

#include <optional>
#include <vector>

#include "harness/operation.h"
#include "harness/verify/inputs.h"
#include "harness/verify/write_watch.h"

namespace aggbench {

/// The tensors of one operation on one problem, and the check of a plan on them.
class Workbench {
 public:
  /// `problem` is one that `operation` posed. With `watches_writes`, a plan also fails if it writes
  /// to an input or just past an output, or if the matrix has changed since this call.
  Workbench(const Operation& operation, const Problem& problem, bool watches_writes = false);

  /// Valid input is there only after verify().
  [[nodiscard]] Operands operands() const { return {{inputs_.data(), inputs_.size()}, outputs_}; }

  /// Draws fresh inputs into the same memory, fills the outputs with NaN, runs `plan` once and
  /// compares with the operation's reference.
  Verdict verify(Plan& plan, InputKind kind, const Tolerance& tolerance);

  /// The same, on standard normal input and with the operation's tolerance.
  Verdict verify(Plan& plan) {
    return verify(plan, InputKind::normal, operation_.tolerance(problem_.precision));
  }

 private:
  /// Of the matrix, and of the tensors as they are now.
  [[nodiscard]] std::optional<WriteWatch> watch_writes() const;

  const Operation& operation_;
  Problem problem_;
  std::optional<WriteWatch> matrix_watch_;
  std::vector<Buffer<std::byte>> input_buffers_;
  std::vector<Buffer<std::byte>> output_buffers_;
  std::vector<void*> inputs_;
  std::vector<void*> outputs_;
  std::uint64_t draws_ = 0;
};

}  // namespace aggbench
