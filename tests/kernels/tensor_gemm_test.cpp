#include "kernels/hopper/tensor_gemm.h"

#include <cmath>

#include "kernels/core/buffer.h"
#include "kernels/core/random.h"
#include "kernels/models/row_ops.h"
#include "tests/support/executors.h"

namespace aggbench::test {
namespace {

struct Shape {
  Index rows;
  Index cols;
  Index terms;
};

enum class Transposed : std::uint8_t { neither, a, b };

std::vector<float> normal_values(std::int64_t count, std::uint64_t seed) {
  std::vector<float> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = standard_normal(random_bits(seed, i));
  return values;
}

double element(const std::vector<float>& values, const DenseView& shape, Index row, Index column) {
  return values[shape.is_transposed ? column * shape.rows + row : row * shape.cols + column];
}

/// The norm of the error over that of the result. Only a product with neither operand transposed
/// gets the fused steps, and only one with A transposed is cut into parts, as in a model.
double error_of(const Executor& executor, int tile, Shape shape, Transposed transposed) {
  const bool fuses = transposed == Transposed::neither;
  const Index parts = transposed == Transposed::a
                          ? tensor_gemm_parts(tile, shape.rows, shape.cols, shape.terms)
                          : 1;
  const std::int64_t elements = std::int64_t{shape.rows} * shape.cols;
  const auto a = normal_values(std::int64_t{shape.rows} * shape.terms, 1);
  const auto b = normal_values(std::int64_t{shape.terms} * shape.cols, 2);
  const auto earlier = normal_values(parts * elements, 3);
  const auto bias = normal_values(shape.cols, 4);
  const Buffer<float> a_buffer(executor, a);
  const Buffer<float> b_buffer(executor, b);
  const Buffer<float> bias_buffer(executor, bias);
  Buffer<float> c(executor, earlier);
  const FusedGemm product{
      .a = {a_buffer.data(), shape.rows, shape.terms, transposed == Transposed::a},
      .b = {b_buffer.data(), shape.terms, shape.cols, transposed == Transposed::b},
      .c = c.data(),
      .finish = fuses ? Finish{true, {bias_buffer.data(), Activation::relu}} : Finish{},
      .parts = parts};

  tensor_gemm(tile, product, executor.stream());

  const std::vector<float> result = c.to_host();
  double squared_error = 0;
  double squared_result = 0;
  for (Index i = 0; i < elements; ++i) {
    const Index row = i / shape.cols;
    const Index column = i % shape.cols;
    double expected = 0;
    for (Index k = 0; k < shape.terms; ++k) {
      expected += element(a, product.a, row, k) * element(b, product.b, k, column);
    }
    squared_result += expected * expected;
    if (fuses) expected = std::max(expected + earlier[i] + bias[column], 0.0);
    for (Index part = 0; part < parts; ++part) expected -= result[part * elements + i];
    squared_error += expected * expected;
  }
  return std::sqrt(squared_error / squared_result);
}

TEST(TensorGemm, HasFp32AccuracyAtEveryTileLayoutAndEdge) {
  AGGBENCH_SKIP_WITHOUT_GPU();
  if (!has_tensor_gemm()) GTEST_SKIP() << "needs sm_90";
  const Stream stream;
  for (const Shape shape : {Shape{1, 3, 1}, Shape{132, 128, 128}, Shape{261, 7, 33},
                            Shape{36, 40, 1433}, Shape{67, 130, 200}, Shape{26000, 70, 36}}) {
    for (const int tile : {kNarrowGemmTile, kWideGemmTile}) {
      for (const Transposed transposed : {Transposed::neither, Transposed::a, Transposed::b}) {
        EXPECT_LT(error_of(stream.executor(), tile, shape, transposed), 1e-6)
            << shape.rows << " x " << shape.cols << " x " << shape.terms << ", tile " << tile
            << ", layout " << static_cast<int>(transposed);
      }
    }
  }
}

/// Small integers, so that all sums are exact.
Buffer<float> integers(const Executor& executor, std::int64_t count, std::uint64_t seed) {
  std::vector<float> values = normal_values(count, seed);
  for (float& value : values) value = std::round(2 * value);
  return {executor, values};
}

TEST(TensorGemm, ReversesAnEpilogueAndTakesScoresAsTheSeparatePassesDo) {
  AGGBENCH_SKIP_WITHOUT_GPU();
  if (!has_tensor_gemm()) GTEST_SKIP() << "needs sm_90";
  const Stream stream;
  const Executor executor = stream.executor();
  constexpr Index kRows = 150;
  constexpr Index kTerms = 40;
  std::vector<Index> every_other(kRows);
  for (Index row = 0; row < kRows; ++row) every_other[row] = row % 2 == 0 ? row / 2 : -1;
  const Buffer<Index> targets(executor, every_other);

  for (const auto& [heads, cols] : {std::pair{1, 7}, {1, 40}, {1, 128}, {3, 96}, {8, 128}}) {
    const auto a = integers(executor, std::int64_t{kRows} * kTerms, 1);
    const auto b = integers(executor, std::int64_t{kTerms} * cols, 2);
    const auto side = integers(executor, std::int64_t{kRows} * cols, 3);
    Buffer<float> bias_parts(executor, std::int64_t{column_parts(kRows)} * cols);
    const auto outputs_of = [&, heads = heads, cols = cols](bool fuses) {
      Buffer<float> c(executor, side.size());
      auto of_sources = Buffer<float>::zeros(executor, std::int64_t{kRows} * heads);
      auto of_targets = Buffer<float>::zeros(executor, of_sources.size());
      const Finish finish{
          .reversal = {{.activation = Activation::elu}, side.data(), bias_parts.data()},
          .scores = {heads, side.data(), targets.data(), of_sources.data(), of_targets.data()}};
      tensor_gemm(kWideGemmTile,
                  {{a.data(), kRows, kTerms},
                   {b.data(), kTerms, cols},
                   c.data(),
                   fuses ? finish : Finish{}},
                  executor.stream());
      if (!fuses) {
        reverse_epilogue(executor, finish.reversal, rows_of(c, cols));
        compute_scores(executor, finish.scores, rows_of(c, cols));
      }
      return std::tuple(c.to_host(), of_sources.to_host(), of_targets.to_host());
    };
    EXPECT_EQ(outputs_of(true), outputs_of(false)) << heads << " heads, " << cols << " columns";
  }
}

}  // namespace
}  // namespace aggbench::test
