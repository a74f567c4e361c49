#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/problem.h"

namespace aggbench {

/// Notices writes to memory that a plan may only read, by fingerprints, so that it needs no copy.
class WriteWatch {
 public:
  /// Starts with the problem's matrix and its factors.
  explicit WriteWatch(const Problem& problem);

  /// Watches `bytes` as they are now. Their address and count must be even.
  void add(const void* memory, std::size_t bytes, std::string fault);

  /// The `fault` of the first piece that has changed. Waits for the executor.
  [[nodiscard]] std::optional<std::string> first_fault() const;

 private:
  struct Piece {
    const void* memory;
    std::size_t bytes;
    std::uint64_t fingerprint;
    std::string fault;
  };

  [[nodiscard]] std::uint64_t fingerprint_of(const void* memory, std::size_t bytes) const;

  Executor executor_;
  std::vector<Piece> pieces_;
};

}  // namespace aggbench
