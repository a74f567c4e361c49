#pragma once

#include "harness/operation.h"

namespace aggbench {

/// The `make` function of an operation that has no parameters.
template <class Type>
std::unique_ptr<Operation> without_settings(Parameters& /*parameters*/) {
  return std::make_unique<Type>();
}

/// The `make` function of one whose constructor takes them.
template <class Type>
std::unique_ptr<Operation> from_settings(Parameters& parameters) {
  return std::make_unique<Type>(parameters);
}

inline std::vector<Expected> only_output(Expected expected) {
  std::vector<Expected> outputs;
  outputs.push_back(std::move(expected));
  return outputs;
}

inline const float* float_input(const Operands& operands, std::size_t position) {
  return static_cast<const float*>(operands.inputs[position]);
}

/// Multiplies the `count` floats of a drawn input, in the memory of `executor`, by `factor`.
inline void scale_input(const Executor& executor, void* input, std::size_t count, float factor) {
  auto values = to_host(executor, static_cast<const float*>(input), count);
  for (float& value : values) value *= factor;
  executor.copy(input, values.data(), count * sizeof(float));
}

}  // namespace aggbench
