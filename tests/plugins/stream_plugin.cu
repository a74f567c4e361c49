// A plug-in for the GPU whose parameter `way` says how it uses streams and memory. It copies X, and
// then multiplies the copy.

#include <aggbench/plugin.h>

#include <cstdint>

namespace {

enum class Way : std::uint8_t {
  given,
  forked,
  on_default,
  own,
  copy_on_own,
  waits,
  overruns,
  faults
};

struct State {
  float* x_copy;
  cudaStream_t own;
  cudaEvent_t event;
};

__global__ void multiply(AggbenchProblem a, const float* x, float* y) {
  const int row = static_cast<int>(blockIdx.x);
  for (unsigned feature = threadIdx.x; feature < a.width; feature += blockDim.x) {
    double sum = 0;
    for (int edge = a.offsets[row]; edge < a.offsets[row + 1]; ++edge) {
      sum += double{a.values[edge]} * x[int64_t{a.columns[edge]} * a.width + feature];
    }
    y[int64_t{row} * a.width + feature] = static_cast<float>(sum);
  }
}

size_t x_bytes(const AggbenchProblem* problem) {
  return sizeof(float) * problem->cols * problem->width;
}

int plan(const AggbenchProblem* problem, void** state, cudaStream_t /*stream*/) {
  auto* made = new State{static_cast<float*>(problem->allocate(problem, x_bytes(problem)))};
  cudaStreamCreateWithFlags(&made->own, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&made->event, cudaEventDisableTiming);
  *state = made;
  return cudaGetLastError();
}

int run(const AggbenchProblem* problem, void* opaque, const void* const* inputs,
        void* const* outputs, cudaStream_t given) {
  const State& state = *static_cast<State*>(opaque);
  const auto follow = [&](cudaStream_t later, cudaStream_t earlier) {
    cudaEventRecord(state.event, earlier);
    cudaStreamWaitEvent(later, state.event);
  };
  const auto way = static_cast<Way>(problem->parameters[0]);
  cudaStream_t stream = way == Way::forked || way == Way::own ? state.own : given;
  if (way == Way::on_default) stream = nullptr;

  if (way == Way::forked) follow(stream, given);
  cudaMemcpyAsync(state.x_copy, inputs[0], x_bytes(problem), cudaMemcpyDeviceToDevice,
                  way == Way::copy_on_own ? state.own : stream);
  if (way == Way::copy_on_own) cudaStreamSynchronize(state.own);
  multiply<<<problem->rows, 32, 0, stream>>>(*problem, way == Way::faults ? nullptr : state.x_copy,
                                             static_cast<float*>(outputs[0]));
  if (way == Way::overruns) {
    float* end = static_cast<float*>(outputs[0]) + int64_t{problem->rows} * problem->width;
    cudaMemsetAsync(end, 0, sizeof(float), stream);
  }
  if (way == Way::forked) follow(given, stream);
  if (way == Way::waits) cudaStreamSynchronize(given);
  return cudaGetLastError();
}

void release(void* opaque) {
  auto* state = static_cast<State*>(opaque);
  cudaStreamDestroy(state->own);
  cudaEventDestroy(state->event);
  delete state;
}

const AggbenchParameter kWay = {
    .name = "way", .default_value = 0, .min = 0, .max = static_cast<int>(Way::faults)};

}  // namespace

const AggbenchPlugin aggbench_plugin = {.version = AGGBENCH_PLUGIN_VERSION,
                                        .name = "streams",
                                        .parameters = &kWay,
                                        .parameter_count = 1,
                                        .plan = plan,
                                        .run = run,
                                        .free = release};
