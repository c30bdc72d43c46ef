#include "lockstep/features/device_evaluator.hpp"

#include <numeric>
#include "lockstep/features/evaluator.hpp"
#include "lockstep/features/series_steps.hpp"

namespace lockstep {
namespace {

/// The longest window of a quantile on the device, where the work grows with its square.
constexpr int kLongestQuantile = 256;
constexpr std::int64_t kHostValuesAtOnce = 1 << 19;

/// A node's kernel for the device; null where the host must work the node out.
DeviceKernel device_kernel_of(const Node& node) {
  if (node.kind == Node::kConstant) return on_device<ConstantStep>;
  if (node.kind == Node::kShift && node.number >= 0) return on_device<ShiftStep>;
  for (const std::span<const Operator> table : {row_operators(), window_operators()}) {
    for (const Operator& one : table) {
      const DeviceKernel kernel = one.kernels.on_device;
      if (node.kind != Node::kKernel || one.kernels.on_host != node.kernel) continue;
      return kernel == on_device<QuantileStep> && node.number > kLongestQuantile ? nullptr : kernel;
    }
  }
  return nullptr;
}

/// The nodes that the features need, down to those of the host, and the series that holds each.
struct SeriesPlan {
  struct Step {
    int node = 0;
    DeviceKernel kernel = nullptr;
  };

  explicit SeriesPlan(const Program& program) : series_of(program.nodes().size()) {
    const std::span<const Node> nodes = program.nodes();
    std::vector<int> last_reader(nodes.size(), Node::kNone);
    for (const Program::Feature& feature : program.features())
      last_reader[feature.node] = feature.node;
    for (auto node = static_cast<int>(nodes.size()); node-- > 0;) {
      if (last_reader[node] == Node::kNone) continue;
      steps.push_back({node, device_kernel_of(nodes[node])});
      for (const int input : nodes[node].inputs) {
        if (input != Node::kNone && steps.back().kernel != nullptr)
          last_reader[input] = std::max(last_reader[input], node);
      }
    }
    std::ranges::reverse(steps);
    std::multimap<int, int> busy;  // Series, by their last reader.
    for (const Step& step : steps) {
      if (step.kernel == nullptr) on_host.push_back(step.node);
      const bool has_free = !busy.empty() && busy.begin()->first < step.node;
      series_of[step.node] = has_free ? busy.extract(busy.begin()).mapped() : series++;
      busy.emplace(last_reader[step.node], series_of[step.node]);
    }
  }

  std::vector<Step> steps;
  std::vector<int> on_host;
  std::vector<int> series_of;  ///< The series that holds each node.
  int series = 0;
};

/// The values of `nodes` by [row][node], worked out on the host and put on the device.
Buffer<double> work_out_on_host(const Program& program, const std::vector<int>& nodes,
                                const Dataset& data, Device& device) {
  const std::int64_t width = std::ssize(nodes);
  Buffer<double> all(device, data.rows() * width, "features");
  const Evaluator evaluator(program, nodes, data, device.threads());
  const std::vector<SymbolRows> parts = data.parts();
  const std::int64_t at_once = divide_up(kHostValuesAtOnce, std::max<std::int64_t>(width, 1));
  std::vector<double> values;
  for (std::int64_t first = 0; first < data.rows(); first += at_once) {
    const Range rows{first, std::min(first + at_once, data.rows())};
    values.resize(rows.size() * width);
    evaluator.fill(rows_at(parts, rows), std::span(values), width);
    device.copy(std::as_writable_bytes(all.span().subspan(first * width)),
                std::as_bytes(std::span(values)));
  }
  return all;
}

std::vector<std::int32_t> count_bars_before(const Dataset& data) {
  std::vector<std::int32_t> counts(data.rows());
  for (const auto& [name, rows] : data.symbols())
    std::iota(counts.begin() + rows.begin, counts.begin() + rows.end, 0);
  return counts;
}

}  // namespace

bool suits_device(const Program& program) {
  return std::ranges::any_of(SeriesPlan(program).steps, [&](const SeriesPlan::Step& step) {
    const Node& node = program.nodes()[step.node];
    return step.kernel != nullptr && node.kind == Node::kKernel && node.number > 1;
  });
}

std::shared_ptr<const DeviceFeatures> evaluate_on_device(const Program& program,
                                                         const Dataset& data, const Device& sibling,
                                                         int threads) {
  const SeriesPlan plan(program);
  const auto rows = static_cast<int>(data.rows());
  const auto width = static_cast<int>(program.features().size());
  const auto features = std::make_shared<DeviceFeatures>(sibling, rows, width, threads);
  Device& device = features->stream();
  const Buffer<double> from_host = work_out_on_host(program, plan.on_host, data, device);
  const Buffer bars_before(device, count_bars_before(data), "features");
  const Buffer<double> series(device, data.rows() * plan.series, "features");
  const auto series_of = [&](int node) {
    return series.data() + data.rows() * plan.series_of[node];
  };
  for (int taken = 0; const SeriesPlan::Step& step : plan.steps) {
    const Node& node = program.nodes()[step.node];
    SeriesOperands operands{{},   series_of(step.node), bars_before.data(),
                            rows, node.number,          node.parameter};
    if (step.kernel == nullptr) {
      operands.inputs[0] = from_host.data() + taken++;
      operands.window = static_cast<int>(plan.on_host.size());
      on_device<ColumnStep>(device, operands);
    } else {
      for (std::size_t i = 0; i < node.inputs.size() && node.inputs[0] != Node::kNone; ++i)
        operands.inputs.at(i) = series_of(node.inputs.at(node.inputs.at(i) != Node::kNone ? i : 0));
      step.kernel(device, operands);
    }
    for (int column = 0; column < width; ++column) {
      if (program.features()[column].node == step.node)
        for_each(device, rows, StoreFeature{operands.out, features->data() + column, width});
    }
  }
  device.wait();
  return features;
}

}  // namespace lockstep
