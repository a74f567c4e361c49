#include "kernels/device/team_for.cuh"
#include "kernels/models/objective.h"

namespace aggbench {
namespace {

/// The update adds this many parts in less time than another launch takes.
constexpr Index kMostUnsummedTerms = 512;
constexpr int kUpdateLanes = 4;
constexpr int kPartsInFlight = 32;

/// Each layer has at most four tensors, and the loss comes after them.
struct PartsTable {
  Index ends[4 * kMostLayers + 1];
  Parts parts[4 * kMostLayers + 1];
};

AGGBENCH_HD void count_step(Clocks clocks) {
  const double first = clocks.now->first_decay_power * AdamOptions::kFirstDecay;
  clocks.next->second_decay_power = clocks.now->second_decay_power * AdamOptions::kSecondDecay;
  clocks.next->first_decay_power = first;
}

AGGBENCH_HD float sum_of_parts(const PartsTable& table, Index position, ItemLanes lanes) {
  int tensor = 0;
  while (position >= table.ends[tensor]) ++tensor;
  const Parts parts = table.parts[tensor];
  const float* first = parts.data + (position - (tensor == 0 ? 0 : table.ends[tensor - 1]));
  float sum = 0;
  for (Index begin = lanes.lane; begin < parts.count; begin += kPartsInFlight * lanes.count) {
    float batch[kPartsInFlight];
    for (int k = 0; k < kPartsInFlight; ++k) {
      const std::int64_t part = begin + k * lanes.count;
      batch[k] = part < parts.count ? first[part * parts.stride] : 0;
    }
    for (const float part : batch) sum += part;
  }
  return lanes.sum(sum);
}

}  // namespace

CrossEntropy::CrossEntropy(const Executor& executor, const Index* nodes, const Index* rows,
                           Index count, Index classes)
    : nodes_(nodes),
      rows_(rows),
      count_(count),
      classes_(classes),
      terms_(executor, std::int64_t{count} * (classes + 1)),
      sums_(executor, count > kMostUnsummedTerms ? column_parts(count) * (classes + 1) : 0) {}

Parts CrossEntropy::parts(Index column) const {
  if (sums_.empty()) return {terms_.data() + column, count_, classes_ + 1};
  return {sums_.data() + column, column_parts(count_), classes_ + 1};
}

void CrossEntropy::run(const Executor& executor, const float* logits, const float* bias,
                       const Index* labels, float* gradient, Clocks clocks) {
  const Index* nodes = nodes_;
  const Index* rows = rows_;
  const Index classes = classes_;
  const Rows terms = rows_of(terms_, classes + 1);
  team_for(executor, count_ + 1, lanes_for(2 * classes), [=] AGGBENCH_HD(Index i, ItemLanes lanes) {
    if (i == terms.count) {
      if (lanes.lane == 0) count_step(clocks);
      return;
    }
    const Index label = labels[nodes[i]];
    const std::int64_t begin = std::int64_t{rows == nullptr ? i : rows[i]} * classes;
    const auto logit = [&](Index c) { return logits[begin + c] + bias[c]; };
    float peak = -INFINITY;
    for (Index c = lanes.lane; c < classes; c += lanes.count) peak = fmaxf(peak, logit(c));
    peak = lanes.max(peak);
    // The label's own power stays out of the sum, so that a sure answer loses nothing to 1 - p.
    float others = 0;
    for (Index c = lanes.lane; c < classes; c += lanes.count) {
      if (c != label) others += expf(logit(c) - peak);
    }
    others = lanes.sum(others);
    const float own = logit(std::max(label, 0)) - peak;
    const float total = others + expf(own);
    const float weight = label < 0 ? 0 : 1.0F / static_cast<float>(terms.count);
    for (Index c = lanes.lane; c < classes; c += lanes.count) {
      const float value = (c == label ? -others : expf(logit(c) - peak)) / total * weight;
      gradient[begin + c] = terms.data[terms.position(i, c)] = value;
    }
    if (lanes.lane > 0) return;
    terms.data[terms.position(i, classes)] =
        (own == 0 ? log1pf(others) : logf(total) - own) * weight;
  });
}

void CrossEntropy::sum_terms(const Executor& executor) {
  if (!sums_.empty()) sum_columns(executor, rows_of(terms_, classes_ + 1), sums_.data());
}

void update_parameters(const Executor& executor, const std::vector<GradientParts>& gradients,
                       Parts loss, const AdamOptions& options, const UpdateTensors& tensors,
                       Clocks clocks) {
  PartsTable table{};
  Index count = 0;
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    table.ends[i] = count += gradients[i].tensor.size();
    table.parts[i] = gradients[i].parts;
  }
  table.ends[gradients.size()] = count + 1;
  table.parts[gradients.size()] = loss;

  // After the parameters come the loss, and each layer's seed.
  team_for(
      executor, count + 1 + kMostLayers, kUpdateLanes, [=] AGGBENCH_HD(Index i, ItemLanes lanes) {
        if (i > count) {
          const Index layer = i - count - 1;
          if (lanes.lane == 0)
            clocks.next->dropout_seeds[layer] = random_bits(clocks.now->dropout_seeds[layer], 0);
          return;
        }
        // These loads go out with those of the parts.
        const Index own = std::min(i, count - 1);
        const float parameter = tensors.state[own];
        const float earlier_first = tensors.state[count + own];
        const float earlier_second = tensors.state[2 * count + own];
        const auto first_bias = static_cast<float>(1 - clocks.next->first_decay_power);
        const auto second_bias = static_cast<float>(1 - clocks.next->second_decay_power);
        const float sum = sum_of_parts(table, i, lanes);
        if (lanes.lane > 0) return;
        if (i == count) {
          *tensors.loss = sum;
          return;
        }
        const auto average = [](double decay, float earlier, float value) {
          return static_cast<float>(decay) * earlier + static_cast<float>(1 - decay) * value;
        };
        const float gradient = sum + options.weight_decay * parameter;
        const float first = average(AdamOptions::kFirstDecay, earlier_first, gradient);
        const float second =
            average(AdamOptions::kSecondDecay, earlier_second, gradient * gradient);
        const float mean = first / first_bias;
        const float spread = sqrtf(second / second_bias);
        tensors.gradients[i] = sum;
        tensors.next_state[i] =
            parameter -
            options.learning_rate * mean / (spread + static_cast<float>(AdamOptions::kEpsilon));
        tensors.next_state[count + i] = first;
        tensors.next_state[2 * count + i] = second;
      });
}

}  // namespace aggbench
