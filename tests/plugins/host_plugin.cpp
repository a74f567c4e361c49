// A plug-in for the CPU that uses the whole interface. The variable FLAW gives it one.

#include <aggbench/plugin.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

const char* variable_or(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

bool has_flaw(std::string_view flaw) { return flaw == variable_or("FLAW", ""); }

struct State {
  float* values;  ///< The matrix's, in memory from `allocate`.
};

int plan(const AggbenchProblem* problem, void** state, AggbenchStream /*stream*/) {
  if (has_flaw("declines-odd-widths") && problem->width % 2 == 1) return AGGBENCH_UNSUPPORTED;
  if (has_flaw("declines-all")) return AGGBENCH_UNSUPPORTED;
  if (has_flaw("fails-at-5-heads")) return problem->heads == 5 ? 7 : AGGBENCH_UNSUPPORTED;
  if (has_flaw("fails-to-plan")) return 7;
  const size_t count = has_flaw("runs-out") ? size_t{1} << 58 : problem->nnz + 1;
  auto* values = static_cast<float*>(problem->allocate(problem, count * sizeof(float)));
  if (values == nullptr) return 1;
  if (has_flaw("plans-in-a") && problem->nnz > 0) const_cast<float*>(problem->values)[0] += 1;
  std::copy_n(problem->values, problem->nnz, values);
  *state = new State{values};
  return AGGBENCH_OK;
}

int run(const AggbenchProblem* problem, void* state, const void* const* inputs,
        void* const* outputs, AggbenchStream /*stream*/) {
  if (has_flaw("crashes")) std::raise(SIGSEGV);
  if (has_flaw("crashes-on-no-edges") && problem->nnz == 0) std::raise(SIGSEGV);
  const bool skips_empty_rows = has_flaw("skips-empty-rows");
  const float* values = static_cast<State*>(state)->values;
  const auto* x = static_cast<const float*>(inputs[0]);
  auto* y = static_cast<float*>(outputs[0]);
  const int64_t width = problem->width;
  static int runs = 0;
  const double drift = has_flaw("varies") && ++runs % 2 == 0 ? 1 + 1e-8 : 1;
  const int scale = problem->parameters[0];
  for (int row = 0; row < problem->rows; ++row) {
    if (skips_empty_rows && problem->offsets[row] == problem->offsets[row + 1]) continue;
    for (int feature = 0; feature < width; ++feature) {
      double sum = 0;
      for (int edge = problem->offsets[row]; edge < problem->offsets[row + 1]; ++edge) {
        sum += double{values[edge]} * x[problem->columns[edge] * width + feature];
      }
      y[row * width + feature] = static_cast<float>(scale * drift * sum);
    }
  }
  if (has_flaw("writes-to-x") && problem->cols > 0) const_cast<float*>(x)[0] += 1;
  if (has_flaw("writes-past-y")) y[problem->rows * width] = 0;
  // Any later case that got this matrix would crash.
  if (has_flaw("breaks-a") && problem->nnz > 0) const_cast<int*>(problem->columns)[0] = 1 << 30;
  return AGGBENCH_OK;
}

int version() {
  if (has_flaw("crashes-on-loading")) std::raise(SIGSEGV);
  return AGGBENCH_PLUGIN_VERSION + (has_flaw("is-newer") ? 1 : 0);
}

/// Right only at 1.
const AggbenchParameter kScale = {
    .name = "scale", .default_value = 1, .min = 1, .max = has_flaw("can-scale") ? 2 : 1};

}  // namespace

const AggbenchPlugin aggbench_plugin = {
    .version = version(),
    .name = variable_or("PLUGIN_NAME", "host"),
    .op = variable_or("PLUGIN_OP", nullptr),
    .traits = AGGBENCH_ON_CPU | AGGBENCH_REPEATABLE,
    .parameters = &kScale,
    .parameter_count = 1,
    .plan = plan,
    .run = run,
    .free = [](void* state) { delete static_cast<State*>(state); }};
