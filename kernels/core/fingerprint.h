#pragma once

#include <cstdint>

#include "kernels/core/executor.h"

namespace aggbench {

/// Adds to `*sum` a hash of each word with its position and `salt`, for words of 2, 4 or 8 bytes.
/// All are in the executor's memory, and a GPU only enqueues.
template <class Word>
void add_fingerprint(const Executor& executor, const Word* words, std::int64_t count,
                     std::uint64_t salt, std::uint64_t* sum);

}  // namespace aggbench
