// aggbench_torch._native. Tensors arrive as DLPack capsules, so nothing here depends on PyTorch.
// The Python side has checked their shapes and devices, and made them contiguous and aligned.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>

#include "kernels/core/errors.h"
#include "kernels/core/fingerprint.h"
#include "kernels/models/row_ops.h"
#include "pytorch/native/planned_matrix.h"

namespace aggbench::python {
namespace {

namespace nb = nanobind;

using Tensor = nb::ndarray<>;
using Floats = nb::ndarray<float>;
using Ids = nb::ndarray<Index>;
using Seed = std::optional<nb::ndarray<std::int64_t>>;

/// What a forward pass of attention may save for each node and head, beside an array like Y. It is
/// a constant so that torch.compile knows the size without a plan.
constexpr int kSavedFloatsOfHead = 8;

cudaStream_t stream_at(std::uintptr_t address) {
  return reinterpret_cast<cudaStream_t>(address);  // NOLINT(performance-no-int-to-ptr)
}

template <class Array>
Place place_of(const Array& tensor) {
  if (tensor.device_type() == nb::device::cpu::value) return std::nullopt;
  return tensor.device_id();
}

Executor executor_at(Place place, std::uintptr_t stream) {
  return place ? Executor::device(stream_at(stream)) : Executor::host();
}

template <class Array>
Index extent(const Array& tensor, int axis) {
  return static_cast<Index>(tensor.shape(axis));
}

Precision precision_of(const Tensor& tensor) {
  if (tensor.itemsize() == sizeof(float)) return Precision::fp32;
  const auto code = static_cast<nb::dlpack::dtype_code>(tensor.dtype().code);
  return code == nb::dlpack::dtype_code::Bfloat ? Precision::bf16 : Precision::fp16;
}

std::shared_ptr<PlannedMatrix> make_matrix(Index rows, Index cols, const Ids& targets,
                                           const Ids& sources, const std::optional<Floats>& values,
                                           Weights weights, bool once, std::uintptr_t stream) {
  const Edges edges{.rows = rows,
                    .cols = cols,
                    .count = extent(targets, 0),
                    .targets = targets.data(),
                    .sources = sources.data(),
                    .values = values ? values->data() : nullptr};
  return std::make_shared<PlannedMatrix>(place_of(targets), edges, weights, once,
                                         stream_at(stream));
}

void multiply_by(PlannedMatrix& matrix, const Tensor& x, const Tensor& y, bool transposed,
                 std::uintptr_t stream) {
  const Job job{transposed ? Task::transposed_product : Task::product, extent(x, 1),
                precision_of(x)};
  matrix.run(job, stream_at(stream),
             [&](Plan& plan) { multiply(plan, x.data(), y.data(), stream_at(stream)); });
}

/// The arguments that both passes of attention take, and the job that they make.
struct Attention {
  Attention(const Floats& x, const Floats& source_scores, const Floats& target_scores,
            float negative_slope, float dropout, const Seed& seed, bool both_ways)
      : job{both_ways ? Task::attention_both_ways : Task::attention, extent(x, 1) * extent(x, 2),
            Precision::fp32, extent(x, 1)},
        inputs{x.data(),
               source_scores.data(),
               target_scores.data(),
               negative_slope,
               {dropout, seed ? reinterpret_cast<const std::uint64_t*>(seed->data()) : nullptr}} {}

  Job job;
  AttentionInputs inputs;
};

void attend(PlannedMatrix& matrix, const Attention& attention, const Floats& y, const Floats& saved,
            std::uintptr_t stream) {
  matrix.run(attention.job, stream_at(stream), [&](Plan& plan) {
    auto& attention_plan = dynamic_cast<AttentionPlan&>(plan);
    if (attention_plan.saved_floats() > saved.size()) {
      throw std::logic_error("the attention plan saves more than there is room for");
    }
    attention_plan.forward(attention.inputs, y.data(), saved.data(), stream_at(stream));
  });
}

void attend_backward(PlannedMatrix& matrix, const Attention& attention, const Floats& y,
                     const Floats& saved, const Floats& y_gradient, const Floats& x_gradient,
                     const Floats& source_gradient, const Floats& target_gradient,
                     std::uintptr_t stream) {
  matrix.run(attention.job, stream_at(stream), [&](Plan& plan) {
    dynamic_cast<AttentionPlan&>(plan).backward(
        attention.inputs, y.data(), saved.data(), y_gradient.data(),
        {x_gradient.data(), source_gradient.data(), target_gradient.data()}, stream_at(stream));
  });
}

Rows with_heads_joined(const Floats& x) {
  return {x.data(), extent(x, 0), extent(x, 1) * extent(x, 2)};
}

void score(std::uintptr_t stream, const Floats& x, const Floats& vectors,
           const Floats& source_scores, const Floats& target_scores) {
  const DeviceScope scope(place_of(x));
  compute_scores(executor_at(place_of(x), stream),
                 {.heads = extent(x, 1),
                  .vectors = vectors.data(),
                  .of_sources = source_scores.data(),
                  .of_targets = target_scores.data()},
                 with_heads_joined(x));
}

void score_backward(std::uintptr_t stream, const Floats& x, const Floats& vectors,
                    const Floats& x_gradient, const Floats& source_gradient,
                    const Floats& target_gradient, const Floats& vector_parts) {
  const DeviceScope scope(place_of(x));
  reverse_scores(executor_at(place_of(x), stream),
                 {.heads = extent(x, 1), .vectors = vectors.data()}, with_heads_joined(x),
                 {x_gradient.data(), source_gradient.data(), target_gradient.data()},
                 vector_parts.data());
}

void fingerprint(const Tensor& words, std::uint64_t salt, const Tensor& sum,
                 std::uintptr_t stream) {
  const Place place = place_of(words);
  const DeviceScope scope(place);
  const Executor executor = executor_at(place, stream);
  const auto add = [&]<class Word>(Word) {
    add_fingerprint(executor, static_cast<const Word*>(words.data()),
                    static_cast<std::int64_t>(words.size()), salt,
                    static_cast<std::uint64_t*>(sum.data()));
  };
  words.itemsize() == sizeof(std::uint64_t) ? add(std::uint64_t{}) : add(std::uint32_t{});
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const OutOfMemory& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  }
}

void define(nb::module_& module) {
  nb::register_exception_translator(translate);
  // PyTorch keeps some tensors, and so the matrices that they hold, until the process ends.
  nb::set_leak_warnings(false);
  module.attr("MAX_INDEX") = kMaxIndex;
  module.attr("MAX_HEADS") = kMaxHeads;
  module.attr("MAX_WIDTH") = kMaxWidth;
  module.attr("SAVED_FLOATS_OF_HEAD") = kSavedFloatsOfHead;

  nb::enum_<Weights>(module, "Weights")
      .value("gcn", Weights::gcn)
      .value("sum", Weights::sum)
      .value("mean", Weights::mean)
      .value("edge", Weights::edge);
  nb::class_<Attention>(module, "Attention")
      .def(
          nb::init<const Floats&, const Floats&, const Floats&, float, float, const Seed&, bool>());

  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<PlannedMatrix>(module, "Matrix")
      .def("multiply", multiply_by, unlocked)
      .def("attend", attend, unlocked)
      .def("attend_backward", attend_backward, unlocked);
  module.def("make_matrix", make_matrix, unlocked);
  module.def("add_fingerprint", fingerprint, unlocked);
  module.def("column_parts", column_parts);
  module.def("compute_scores", score, unlocked);
  module.def("reverse_scores", score_backward, unlocked);
}

}  // namespace
}  // namespace aggbench::python

NB_MODULE(_native, module) { aggbench::python::define(module); }  // NOLINT: nanobind's macro.
