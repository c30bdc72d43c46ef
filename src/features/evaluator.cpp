#include "lockstep/features/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/features/builtin.hpp"
#include "lockstep/features/row_functions.hpp"

namespace lockstep {
namespace {

using formulas::finite_or_nan;

/// The rows in a block: so few that the buffers in use fit in a core's own cache.
constexpr std::int64_t kBlockRows = 2048;
/// A block works out again the bars that it reaches back to, so it is this many times as long.
constexpr std::int64_t kRowsPerReach = 4;
/// Outputs are handed over this many at a time, which fill a cache line of a row of floats.
constexpr std::size_t kOutputsAtOnce = 16;

/// The nodes that `roots` need and that are not `seen` yet, inputs first.
std::vector<int> gather_nodes(std::span<const Node> nodes, std::span<const int> roots,
                              std::vector<bool>& seen, bool passes_across) {
  std::vector<int> found;
  const auto visit = [&](int node) {
    if (node == Node::kNone || seen[node]) return;
    seen[node] = true;
    found.push_back(node);
  };
  std::ranges::for_each(roots, visit);
  for (std::size_t next = 0; next < found.size();) {
    const Node& node = nodes[found[next++]];
    if (passes_across || !node.spans_symbols()) std::ranges::for_each(node.inputs, visit);
  }
  std::ranges::sort(found);
  return found;
}

/// Each symbol's group, numbered from 0. All are in one, but for an operator within groups.
std::vector<int> group_numbers(const Dataset& data, const Node& node) {
  std::vector<int> numbers(data.symbols().size());
  if (node.kind != Node::kInGroup) return numbers;
  if (data.groups().empty())
    throw InputError(data.name() +
                     ": GroupRank, GroupMean and GroupZScore need each symbol's group; import with "
                     "--groups FILE");
  std::map<std::string, int> known;
  std::ranges::transform(data.groups(), numbers.begin(), [&](const std::string& group) {
    return known.emplace(group, known.size()).first->second;
  });
  return numbers;
}

/// Replaces the values of some symbols' rows of one time with what an operator across them gives.
void apply_across(const Node& node, std::span<const Timeline::Entry> rows,
                  std::span<const std::byte> eligible, std::span<double> series) {
  std::vector<double> values;
  values.reserve(rows.size());
  for (const auto [symbol, row] : rows)
    values.push_back(eligible.empty() || eligible[row] != std::byte{0} ? series[row] : NAN);
  std::vector<double> results(rows.size());
  node.kernel({{values.data()}, results.data(), std::ssize(rows)});
  for (std::size_t k = 0; k < rows.size(); ++k)
    series[rows[k].row] = finite_or_nan<double>(results[k]);
}

/// Gives all the rows of one time the value of one symbol's.
void copy_across(int symbol, std::span<const Timeline::Entry> rows, std::span<double> series) {
  const auto named = std::ranges::find(rows, symbol, &Timeline::Entry::symbol_index);
  const double value = named != rows.end() ? series[named->row] : NAN;
  for (const Timeline::Entry entry : rows) series[entry.row] = value;
}

}  // namespace

/// The order in which a block's nodes are worked out, and the buffer of each. Nodes across symbols
/// are read as they were stored.
struct Evaluator::Schedule {
  struct Step {
    int node = Node::kNone;  ///< The node to work out; kNone in a step that hands over outputs.
    std::size_t first_output = 0;
  };
  struct Place {
    std::optional<Offsets> needed;  ///< The bars that are needed beyond the block's own rows.
    std::size_t last_step = 0;
    std::size_t buffer = 0;
  };

  Schedule(std::span<const Node> nodes, std::vector<int> all_outputs)
      : outputs(std::move(all_outputs)), places(nodes.size()) {
    std::vector<bool> seen(nodes.size());
    for (std::size_t first = 0; first < outputs.size(); first += kOutputsAtOnce) {
      for (const int output : outputs_from(first)) {
        for (const int node : gather_nodes(nodes, std::array{output}, seen, false))
          steps.push_back({node});
      }
      steps.push_back({Node::kNone, first});
    }
    // Going backwards, all the readers of a node come before it.
    for (std::size_t i = steps.size(); i-- > 0;) {
      const int node = steps[i].node;
      const Offsets read = node == Node::kNone ? Offsets() : needed(node) + nodes[node].reads();
      widest = widest | read;
      for (const int input : inputs_of(nodes, steps[i])) {
        Place& place = places[input];
        if (!place.needed) place.last_step = i;
        place.needed = place.needed.value_or(read) | read;
      }
    }
    assign_buffers(nodes);
  }

  [[nodiscard]] std::span<const int> outputs_from(std::size_t first) const {
    return std::span(outputs).subspan(first, std::min(kOutputsAtOnce, outputs.size() - first));
  }
  [[nodiscard]] Offsets needed(int node) const { return places[node].needed.value_or(Offsets()); }

  /// The nodes that a step reads, each once.
  [[nodiscard]] std::set<int> inputs_of(std::span<const Node> nodes, const Step& step) const {
    if (step.node != Node::kNone && nodes[step.node].spans_symbols()) return {};
    const std::span<const int> all = step.node == Node::kNone ? outputs_from(step.first_output)
                                                              : std::span(nodes[step.node].inputs);
    std::set<int> inputs(all.begin(), all.end());
    inputs.erase(Node::kNone);
    return inputs;
  }

  void assign_buffers(std::span<const Node> nodes) {
    std::vector<std::size_t> free;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i].node != Node::kNone) {
        if (free.empty()) free.push_back(buffers++);
        places[steps[i].node].buffer = free.back();
        free.pop_back();
      }
      for (const int input : inputs_of(nodes, steps[i])) {
        if (places[input].last_step == i) free.push_back(places[input].buffer);
      }
    }
  }

  std::vector<int> outputs;
  std::vector<Step> steps;
  std::vector<Place> places;  ///< By node.
  std::size_t buffers = 0;
  Offsets widest;
};

/// The work on some rows of one symbol. Rows outside the symbol are NaN in every buffer.
class Evaluator::Block {
 public:
  Block(const Evaluator& evaluator, const Schedule& schedule, const SymbolRows& part,
        std::vector<std::vector<double>>& buffers)
      : evaluator_(evaluator),
        data_(evaluator.data_),
        schedule_(schedule),
        buffers_(buffers),
        rows_(part.rows),
        whole_(data_.symbols()[part.symbol].rows),
        read_(within(schedule.widest + Offsets{-kBuiltinReach, 0})) {}

  [[nodiscard]] double* at(int node, std::int64_t row) const {
    return &buffers_[schedule_.places[node].buffer]
                    [row - (rows_.begin + schedule_.needed(node).first)];
  }

  void work_out(int number) {
    const Offsets needed = schedule_.needed(number);
    const Range all{rows_.begin + needed.first, rows_.end + needed.last};
    std::vector<double>& buffer = buffers_[schedule_.places[number].buffer];
    buffer.resize(std::max<std::size_t>(buffer.size(), all.size() + kKernelOverrun));
    const Range own = within(needed).empty() ? Range{all.begin, all.begin} : within(needed);
    if (!own.empty()) compute(number, own, at(number, own.begin));
    std::fill(at(number, all.begin), at(number, own.begin), NAN);
    std::fill(at(number, own.end), at(number, all.end), NAN);
  }

 private:
  [[nodiscard]] Range within(Offsets offsets) const {
    return {std::max(rows_.begin + offsets.first, whole_.begin),
            std::min(rows_.end + offsets.last, whole_.end)};
  }

  /// `value` takes a row's place in what the block has read.
  template <class Value>
  void each_row(Range rows, double* out, const Value& value) const {
    for (std::int64_t row = rows.begin; row < rows.end; ++row)
      out[row - rows.begin] = finite_or_nan<double>(value(row - read_.begin));
  }

  const std::vector<Bar>& bars() {
    if (data_.prices() == Prices::kNone)
      throw InputError(data_.name() + ": the expression needs prices, and it has none");
    if (bars_.empty()) bars_ = data_.bars(read_);
    return bars_;
  }

  const SharedArray<std::int64_t>& times() {
    if (!data_.has_time())
      throw InputError(data_.name() + ": the expression needs /time, and it has none");
    if (times_.empty()) times_ = data_.times(read_);
    return times_;
  }

  void read_column(const std::string& name, Range rows, double* out) {
    constexpr std::array kFields{&Bar::open, &Bar::high, &Bar::low, &Bar::close, &Bar::volume};
    const std::vector<std::string>& names = data_.column_names();
    const std::size_t column = std::ranges::find(names, name) - names.begin();
    if (const std::size_t field = std::ranges::find(kBarFields, name) - kBarFields.begin();
        field < kFields.size()) {
      each_row(rows, out,
               [&all = bars(), own = kFields.at(field)](std::int64_t i) { return all[i].*own; });
    } else if (column == names.size() && name == kFactorField) {
      each_row(rows, out, [all = data_.adjustments(read_)](std::int64_t i) {
        return all.empty() ? 1 : all[i];
      });
    } else if (column == names.size()) {
      each_row(rows, out, [&all = bars()](std::int64_t i) {
        return (all[i].high + all[i].low + all[i].close) / 3;
      });
    } else {
      if (columns_.empty()) columns_ = data_.columns(read_);
      each_row(rows, out, [&](std::int64_t i) { return columns_[i * names.size() + column]; });
    }
  }

  void read_builtin(int column, Range rows, double* out) {
    const Range wanted = within(schedule_.widest);
    const std::int64_t skipped = wanted.begin - read_.begin;
    if (builtin_.empty()) {
      std::vector<Bar> dated = bars();
      for (std::size_t i = 0; i < dated.size(); ++i) dated[i].time = times()[i];
      builtin_ = builtin_features(dated, {skipped, read_.size()});
    }
    each_row(rows, out,
             [&](std::int64_t i) { return builtin_[(i - skipped) * kBuiltinCount + column]; });
  }

  void run_kernel(const Node& node, Range rows, double* out) const {
    // Bars from before the symbol's first would add nothing.
    const auto window =
        static_cast<int>(std::min<std::int64_t>(node.number, rows.end - whole_.begin));
    Operands operands{{}, out, rows.size(), window, node.parameter};
    std::ranges::transform(node.inputs, operands.inputs.begin(), [&](int input) {
      return at(input != Node::kNone ? input : node.inputs[0], rows.begin);
    });
    node.kernel(operands);
  }

  void compute(int number, Range rows, double* out) {
    const Node& node = evaluator_.program_.nodes()[number];
    if (node.kind == Node::kKernel) run_kernel(node, rows, out);
    if (node.kind == Node::kShift)
      std::copy_n(at(node.inputs[0], rows.begin - node.number), rows.size(), out);
    if (node.kind == Node::kConstant) std::fill_n(out, rows.size(), node.parameter);
    if (node.kind == Node::kColumn) read_column(node.name, rows, out);
    if (node.kind == Node::kBuiltin) read_builtin(node.number, rows, out);
    if (node.spans_symbols()) evaluator_.across_.read(number, rows, out);
    if (node.kind == Node::kStored) {
      if (stored_.empty()) stored_ = data_.features(read_);
      each_row(rows, out,
               [&](std::int64_t i) { return stored_[i * data_.feature_count() + node.number]; });
    }
    if (node.kind == Node::kMinutes) {
      each_row(rows, out, [&all = times()](std::int64_t i) {
        const std::int64_t day = day_of(all[i]);
        const std::int64_t minutes = day * (kDay / kMinute) + (all[i] - day * kDay) / kMinute;
        return static_cast<double>(minutes);
      });
    }
  }

  const Evaluator& evaluator_;
  const Dataset& data_;
  const Schedule& schedule_;
  std::vector<std::vector<double>>& buffers_;
  Range rows_;
  Range whole_;
  /// The rows of `bars_`, `times_`, `columns_` and `stored_`, each read when first needed.
  Range read_;
  std::vector<Bar> bars_;
  SharedArray<std::int64_t> times_;
  SharedArray<double> columns_;
  SharedArray<float> stored_;
  std::vector<float> builtin_;
};

Evaluator::Evaluator(const Program& program, const std::vector<int>& outputs, const Dataset& data,
                     int threads, std::size_t bytes_across)
    : program_(program),
      data_(data),
      threads_(threads),
      across_(bytes_across),
      schedule_(std::make_unique<Schedule>(program.nodes(), outputs)) {
  program.check_symbols(data.symbol_index());
  work_across(outputs, bytes_across);
}

Evaluator::~Evaluator() = default;

template <class Take>
void Evaluator::run(const Schedule& schedule, std::span<const SymbolRows> parts, Take take) const {
  const std::vector<RowBlock> blocks = cut_into_blocks(
      parts, std::max(kBlockRows, kRowsPerReach * (schedule.widest.last - schedule.widest.first)));
  std::atomic<std::size_t> next = 0;
  parallel_items(threads_, std::min<std::int64_t>(threads_, std::ssize(blocks)), [&](std::int64_t) {
    std::vector<std::vector<double>> buffers(schedule.buffers);
    std::vector<const double*> values;
    for (std::size_t i = next++; i < blocks.size(); i = next++) {
      Block block(*this, schedule, blocks[i], buffers);
      for (const Schedule::Step& step : schedule.steps) {
        if (step.node != Node::kNone) {
          block.work_out(step.node);
          continue;
        }
        values.clear();
        for (const int output : schedule.outputs_from(step.first_output))
          values.push_back(block.at(output, blocks[i].rows.begin));
        take(blocks[i], step.first_output, std::span(values));
      }
    }
  });
}

template <class T>
void Evaluator::fill(std::span<const SymbolRows> parts, std::span<T> out,
                     std::size_t stride) const {
  run(*schedule_, parts,
      [&](const RowBlock& block, std::size_t first, std::span<const double*> values) {
        for (std::int64_t row = 0; row < block.rows.size(); ++row) {
          T* const to = &out[(block.position + row) * stride + first];
          for (std::size_t i = 0; i < values.size(); ++i) to[i] = finite_or_nan<T>(values[i][row]);
        }
      });
}

template void Evaluator::fill(std::span<const SymbolRows>, std::span<float>, std::size_t) const;
template void Evaluator::fill(std::span<const SymbolRows>, std::span<double>, std::size_t) const;

/// A node's stage counts the operators across symbols on the longest way to it. Those of one stage
/// share their inputs' common parts.
void Evaluator::work_across(std::span<const int> outputs, std::size_t bytes) {
  const std::span<const Node> nodes = program_.nodes();
  std::vector<bool> seen(nodes.size());
  std::vector<int> stages(nodes.size());
  std::map<int, std::vector<int>> by_stage;
  for (const int node : gather_nodes(nodes, outputs, seen, true)) {
    for (const int input : nodes[node].inputs) {
      if (input != Node::kNone) stages[node] = std::max(stages[node], stages[input]);
    }
    if (nodes[node].spans_symbols()) by_stage[++stages[node]].push_back(node);
  }
  if (by_stage.empty()) return;
  if (!data_.has_time()) throw InputError(data_.name() + ": operators across symbols need /time");
  std::vector<SharedArray<std::int64_t>> times;
  for (const SymbolRows& part : data_.parts()) times.push_back(data_.aligned_times(part));
  const Timeline timeline(std::exchange(times, {}));
  const std::size_t most = std::max<std::size_t>(bytes / (data_.rows() * sizeof(double)), 1);
  for (const auto& [stage, all] : by_stage) {
    for (std::size_t first = 0; first < all.size(); first += most)
      work_across(std::span(all).subspan(first, std::min(most, all.size() - first)), timeline);
  }
}

void Evaluator::work_across(std::span<const int> group, const Timeline& timeline) {
  std::vector<int> inputs;
  for (const int node : group) inputs.push_back(program_.nodes()[node].inputs[0]);
  std::vector series(group.size(), std::vector<double>(data_.rows()));
  run(Schedule(program_.nodes(), inputs), data_.parts(),
      [&](const RowBlock& block, std::size_t first, std::span<const double*> values) {
        for (const double* own : values)
          std::copy_n(own, block.rows.size(), &series[first++][block.position]);
      });
  const SharedArray<std::byte> eligible = data_.eligible({0, data_.rows()});
  for (std::size_t i = 0; i < group.size(); ++i) {
    const Node& node = program_.nodes()[group[i]];
    const std::optional<int> other =
        node.kind == Node::kOther ? data_.symbol_index().find(node.name) : std::nullopt;
    const std::vector<int> numbers = group_numbers(data_, node);
    parallel_blocks(threads_, timeline.size(), [&](int, Range own) {
      std::vector<std::vector<Timeline::Entry>> by_group(std::ranges::max(numbers) + 1);
      for (std::int64_t time_index = own.begin; time_index < own.end; ++time_index) {
        for (const Timeline::Entry entry : timeline.at(time_index))
          by_group[numbers[entry.symbol_index]].push_back(entry);
        for (std::vector<Timeline::Entry>& rows : by_group) {
          if (rows.empty()) continue;
          other ? copy_across(*other, rows, series[i])
                : apply_across(node, rows, eligible, series[i]);
          rows.clear();
        }
      }
    });
    across_.add(group[i], std::move(series[i]));
  }
}

}  // namespace lockstep
