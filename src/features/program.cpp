#include "lockstep/features/program.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

#include "lockstep/core/text.hpp"
#include "lockstep/features/builtin.hpp"

namespace lockstep {
namespace {

/// A decaying mean ends where the weights that are left come to less than a float's last bit.
constexpr double kNegligibleWeight = 0x1p-24;

const Operator* find_operator(std::string_view name) {
  for (const std::span<const Operator> table : {row_operators(), window_operators()}) {
    for (const Operator& one : table) {
      if (boost::iequals(one.name, name)) return &one;
    }
  }
  return nullptr;
}

std::string unknown_operator(const std::string& name) {
  if (boost::iequals(name, "TResample"))
    return "TResample gives the bars of a period a value from that period's end, which is their "
           "future";
  std::vector<std::string> names;
  for (const std::span<const Operator> table : {row_operators(), window_operators()}) {
    for (const Operator& one : table) names.emplace_back(one.name);
  }
  return fmt::format("there is no operator {}{}", quote(name), did_you_mean(name, names));
}

/// How an operator is called, as "Corr(x, y, bars)".
std::string usage_of(const Operator& called) {
  std::vector<std::string> words;
  for (const char letter : called.arguments)
    words.push_back(letter == 'n' ? "bars" : letter == 's' ? "'name'" : std::string(1, letter));
  return fmt::format("{}({})", called.name, fmt::join(words, ", "));
}

}  // namespace

/// Turns the expressions of one source into nodes.
class Program::Compiler {
 public:
  Compiler(Program& program, Source source, Future future)
      : program_(program), source_(std::make_shared<Source>(std::move(source))), future_(future) {}

  [[nodiscard]] const Source& source() const { return *source_; }

  int compile(const Expression& expression) {
    std::vector<Value> stack;
    for (const Token& token : expression.tokens) {
      const std::span arguments = std::span(stack).last(token.arguments);
      Value value{Node::kNone, &token, token.offset};
      for (const Value& argument : arguments)
        value.offset = std::min(value.offset, argument.offset);
      if (token.kind == Token::kNumber) value.node = number(token);
      if (token.kind == Token::kField) value.node = field(token);
      if (token.kind == Token::kCall) value.node = call(token, arguments);
      stack.resize(stack.size() - arguments.size());
      stack.push_back(value);
      if (value.node != Node::kNone &&
          std::max(program_.reach(value.node), program_.ahead(value.node)) > kMaxReach)
        source_->refuse(token.offset,
                        fmt::format("it reaches past the limit of {} bars", kMaxReach));
    }
    return series(stack.at(0));
  }

 private:
  struct Value {
    int node = Node::kNone;  ///< The value's node; kNone for a text.
    const Token* token = nullptr;
    std::size_t offset = 0;  ///< Where the value begins in the source.
  };
  /// A call's arguments, by their kind.
  struct Arguments {
    std::array<int, 3> inputs{Node::kNone, Node::kNone, Node::kNone};
    Value bars;
    double share = 0.5;
    const Token* text = nullptr;
  };

  int constant(double value) { return program_.intern({.parameter = value}); }

  int number(const Token& token) {
    const std::optional<double> value = parse_real(token.text);
    if (!value) source_->refuse(token.offset, "the number is out of range");
    return constant(*value);
  }

  int column(const Token& token) {
    const std::string name = field_name(token.text);
    program_.used_columns_.try_emplace(name, Mention{source_, token.offset});
    return program_.intern({.kind = Node::kColumn, .name = name});
  }

  int field(const Token& token) {
    const auto feature = program_.named_.find(field_name(token.text));
    if (feature == program_.named_.end()) return column(token);
    program_.used_features_.try_emplace(feature->first, Mention{source_, token.offset});
    return feature->second.node;
  }

  int builtin(const Token& token) {
    static const std::vector<std::string> names = builtin_names();
    const auto found = std::ranges::find(names, field_name(token.text));
    if (found == names.end())
      source_->refuse(token.offset,
                      "there is no such built-in feature" + did_you_mean(token.text, names));
    return program_.intern({.kind = Node::kBuiltin,
                            .number = static_cast<int>(found - names.begin()),
                            .reach = {-kBuiltinReach, 0}});
  }

  [[nodiscard]] int series(const Value& value) const {
    if (value.node == Node::kNone)
      source_->refuse(value.offset, "a value is needed here, and this is a text");
    return value.node;
  }

  [[nodiscard]] double fixed(const Value& value) const {
    const Node& node = program_.nodes_[series(value)];
    if (node.kind != Node::kConstant || std::isnan(node.parameter))
      source_->refuse(value.offset, "this must be a plain number");
    return node.parameter;
  }

  [[nodiscard]] Arguments sort_arguments(const Operator& called, const Token& token,
                                         std::span<const Value> values) const {
    if (values.size() != called.arguments.size()) {
      const bool wants_pair = (called.name == "Max" || called.name == "Min") && values.size() > 2;
      source_->refuse(token.offset,
                      fmt::format("it is written {}{}", usage_of(called),
                                  wants_pair ? "; Greater and Less choose between two values"
                                  : called.name == "Rank" ? "; CSRank(x) ranks across symbols"
                                                          : ""));
    }
    Arguments sorted;
    for (std::size_t i = 0, inputs = 0; i < values.size(); ++i) {
      const char letter = called.arguments[i];
      if (letter == 'n') {
        sorted.bars = values[i];
      } else if (letter == 'q') {
        sorted.share = fixed(values[i]);
        if (sorted.share < 0 || sorted.share > 1)
          source_->refuse(values[i].offset, "a quantile lies from 0 to 1");
      } else if (letter == 's') {
        sorted.text = values[i].token;
        if (values[i].node != Node::kNone)
          source_->refuse(values[i].offset, "this must be a name in quotes");
      } else {
        sorted.inputs.at(inputs++) = series(values[i]);
      }
    }
    return sorted;
  }

  /// An argument's count of bars, which is negative only for a shift in a label.
  [[nodiscard]] int bars_of(const Operator& called, const Value& value) const {
    const double bars = fixed(value);
    const auto refuse = [&](std::string_view cause) { source_->refuse(value.offset, cause); };
    const bool is_shift = called.kind == Operator::kShift || called.kind == Operator::kChange;
    if (bars == 0 && (called.name == "Max" || called.name == "Min"))
      refuse(
          "a window of 0 bars is all history, which has no bound; Greater and Less choose between "
          "two values");
    if (bars == 0)
      refuse("a window of 0 bars is all history, which has no bound; give a number of bars");
    if (bars < 0 && future_ == Future::kRefused)
      refuse("a negative number of bars reads the future, which only --label-expression may do");
    if (bars < 0 && !is_shift)
      refuse("a window ends at its bar; Ref(x, -bars) around it moves it ahead");
    if (std::abs(bars) > kMaxWindow)
      refuse(fmt::format("the window is past the limit of {} bars", kMaxWindow));
    if (bars != std::floor(bars)) refuse("a window is a whole number of bars");
    if (!is_shift && bars < called.least_window)
      refuse(fmt::format("{} needs at least {} bars", called.name, called.least_window));
    return static_cast<int>(bars);
  }

  int each_row(std::string_view name, std::array<int, 3> inputs) {
    Node node{Node::kKernel, inputs, find_operator(name)->kernels.on_host};
    std::array<double, 3> values{};
    for (std::size_t i = 0; i < inputs.size() && inputs.at(i) != Node::kNone; ++i) {
      const Node& input = program_.nodes_[inputs.at(i)];
      if (input.kind != Node::kConstant) return program_.intern(node);
      values.at(i) = input.parameter;
    }
    double result = 0;
    node.kernel({{values.data(), &values[1], &values[2]}, &result, 1});
    return constant(result);
  }

  int window(const Operator& called, Arguments arguments) {
    const int bars = bars_of(called, arguments.bars);
    auto& [x, y, unused] = arguments.inputs;
    if (called.name == "WMA" || called.name.starts_with("Idx")) y = constant(1);
    if (called.name == "Mad") y = window(*find_operator("Mean"), arguments);
    const bool is_quantile = called.name == "Quantile" || called.name == "Med";
    return program_.intern({Node::kKernel, arguments.inputs, called.kernels.on_host, bars,
                            is_quantile ? arguments.share : 1});
  }

  /// Adds a decaying mean. An argument under 1 is the newest bar's weight, and any other a span.
  int decay(const Operator& called, const Arguments& arguments) {
    const double given = fixed(arguments.bars);
    if (given <= 0) std::ignore = bars_of(called, arguments.bars);
    const double kept = 1 - (given < 1 ? given : 2 / (given + 1));
    const double bars = std::max(std::ceil(std::log(kNegligibleWeight) / std::log(kept)), 1.0);
    if (bars > kMaxWindow || kept == 1) {
      source_->refuse(
          arguments.bars.offset,
          fmt::format("its weights last past the limit of {} bars for a window", kMaxWindow));
    }
    return program_.intern(
        {Node::kKernel, arguments.inputs, called.kernels.on_host, static_cast<int>(bars), kept});
  }

  int call(const Token& token, std::span<const Value> values) {
    const Operator* called = find_operator(token.text);
    if (called == nullptr) source_->refuse(token.offset, unknown_operator(token.text));
    const Arguments arguments = sort_arguments(*called, token, values);
    const auto shifted = [&] {
      return program_.intern(
          {Node::kShift, arguments.inputs, nullptr, bars_of(*called, arguments.bars)});
    };
    switch (called->kind) {
      case Operator::kEachRow:
        return each_row(called->name, arguments.inputs);
      case Operator::kWindow:
        return called->name == "Mean" && fixed(arguments.bars) < 1 ? decay(*called, arguments)
                                                                   : window(*called, arguments);
      case Operator::kDecay:
        return decay(*called, arguments);
      case Operator::kShift:
        return shifted();
      case Operator::kChange:
        return each_row("Sub", {arguments.inputs[0], shifted(), Node::kNone});
      case Operator::kAcross:
      case Operator::kInGroup:
        return program_.intern({called->kind == Operator::kAcross ? Node::kAcross : Node::kInGroup,
                                arguments.inputs, called->kernels.on_host});
      case Operator::kOther:
        program_.used_symbols_.try_emplace(arguments.text->text,
                                           Mention{source_, arguments.text->offset});
        return program_.intern(
            {.kind = Node::kOther, .inputs = arguments.inputs, .name = arguments.text->text});
      case Operator::kClock:
        return each_row(called->name,
                        {program_.intern({Node::kMinutes}), Node::kNone, Node::kNone});
      case Operator::kBuiltin:
        return builtin(*arguments.text);
      default:
        return column(*arguments.text);
    }
  }

  Program& program_;
  std::shared_ptr<const Source> source_;
  Future future_;
};

int Program::intern(Node node) {
  const auto [known, is_new] = numbers_.try_emplace(
      Key(node.kind, node.inputs, std::bit_cast<std::uintptr_t>(node.kernel), node.number,
          std::bit_cast<std::uint64_t>(node.parameter), node.name),
      static_cast<int>(nodes_.size()));
  if (!is_new) return known->second;
  node.reads_outside = node.kind == Node::kColumn && std::ranges::count(kBarFields, node.name) == 0;
  for (const int input : node.inputs) {
    if (input == Node::kNone) continue;
    node.reads_outside = node.reads_outside || nodes_[input].reads_outside;
    const Offsets own = nodes_[input].reach + node.reads();
    node.reach = input == node.inputs[0] ? own : node.reach | own;
    if (const std::optional<std::int64_t> latest = nodes_[input].latest_of_others)
      node.latest_of_others =
          std::max(node.latest_of_others, std::optional(*latest + node.reads().last));
  }
  if (node.spans_symbols()) node.latest_of_others = node.reach.last;
  nodes_.push_back(std::move(node));
  return known->second;
}

void Program::define(Source source) {
  Compiler compiler(*this, std::move(source), Future::kRefused);
  for (const Expression& expression : parse_definitions(compiler.source())) {
    const auto refuse = [&](std::string_view cause) {
      compiler.source().refuse(expression.offset, cause);
    };
    const std::string key = field_name(expression.name);
    if (features_.size() == kMaxDefinedFeatures)
      refuse(fmt::format("more than the limit of {} features", kMaxDefinedFeatures));
    if (key.empty() || expression.name.size() > kMaxNameBytes)
      refuse(fmt::format("a name has a letter or a digit, and at most {} bytes", kMaxNameBytes));
    if (named_.contains(key))
      refuse(fmt::format("there is already a feature {}", named_.at(key).name));
    const int node = compiler.compile(expression);
    features_.push_back({expression.name, expression.text, node});
    named_[key] = {expression.name, node,
                   nodes_[node].kind == Node::kColumn && nodes_[node].name == key};
  }
}

void Program::add_stored(const std::string& name, int column, std::int64_t reach,
                         bool is_plain_column) {
  const int node = intern({.kind = Node::kStored, .number = column, .reach = {-reach, 0}});
  named_.try_emplace(field_name(name), Named{field_name(name), node, is_plain_column});
}

int Program::add(Source source, Future future) {
  Compiler compiler(*this, std::move(source), future);
  return compiler.compile(parse_expression(compiler.source()));
}

std::int64_t Program::reach(int node) const {
  return std::max<std::int64_t>(-nodes_[node].reach.first, 0);
}
std::int64_t Program::ahead(int node) const {
  return std::max<std::int64_t>(nodes_[node].reach.last, 0);
}

std::int64_t Program::warmup() const {
  std::int64_t longest = 0;
  for (const Feature& feature : features_) longest = std::max(longest, reach(feature.node));
  return longest;
}

std::vector<std::string> Program::columns() const {
  std::vector<std::string> names;
  for (const auto& [name, mention] : used_columns_) names.push_back(name);
  return names;
}

void Program::check_columns(std::span<const std::string> columns) const {
  std::vector<std::string> known(kBarFields.begin(), kBarFields.end());
  known.insert(known.end(), columns.begin(), columns.end());
  const auto is_column = [&](const std::string& name) {
    return std::ranges::count(known, name) > 0;
  };
  for (const auto& [name, mention] : used_features_) {
    if (!is_column(name) || named_.at(name).is_plain_column) continue;
    mention.source->refuse(
        mention.offset,
        fmt::format("this is both a column and a feature; rename the feature, or write "
                    "Feature('{}') for the column",
                    name));
  }
  for (const auto& [name, mention] : used_columns_) {
    if (is_column(name) || (name == kFactorField && !named_.contains(name))) continue;
    if (named_.contains(name))
      mention.source->refuse(mention.offset,
                             "there is no such column, and a feature can use only those above it");
    for (const auto& [key, feature] : named_) known.push_back(feature.name);
    const std::string near = did_you_mean(name, known, "$");
    mention.source->refuse(mention.offset,
                           fmt::format("there is no column or feature ${}{}", name,
                                       near.empty() ? "; there are " + first_few(known) : near));
  }
}

void Program::check_symbols(const SymbolIndex& symbols) const {
  for (const auto& [name, mention] : used_symbols_) {
    if (!symbols.find(name)) mention.source->refuse(mention.offset, "the data has no such symbol");
  }
}

}  // namespace lockstep
