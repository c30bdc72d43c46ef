#include "lockstep/features/recipes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/features/device_evaluator.hpp"
#include "lockstep/features/evaluator.hpp"
#include "lockstep/features/rescaling.hpp"
#include "lockstep/features/sets.hpp"

namespace lockstep {
namespace {

void check_alone(const Dataset& data, const Node& node, std::string_view what) {
  if (!node.latest_of_others || *node.latest_of_others < 0 || !data.calendar().is_staggered())
    return;
  throw InputError(fmt::format(
      "{}: its symbols close at different hours of a date, and {} reads them all, so a separate "
      "account would trade on closes that are yet to come; put Ref(..., 1) around the part across "
      "symbols, or use --portfolio top or long-short",
      data.name(), what));
}

Program with_stored_features(const Dataset& data) {
  const Recipe recipe = recipe_for(data.recipe(), data.feature_names());
  Program program;
  for (int i = 0; i < data.feature_count(); ++i) {
    const std::string name = data.feature_name(i);
    const bool is_plain = i >= std::ssize(recipe.features) ||
                          field_name(recipe.features[i].expression) == field_name(name);
    program.add_stored(name, i, data.warmup(), is_plain);
  }
  return program;
}

}  // namespace

Recipe builtin_recipe() {
  Recipe recipe;
  for (const Expression& one : parse_definitions({"builtin", named_set("builtin").value_or("")}))
    recipe.features.push_back({one.name, one.text});
  return recipe;
}

Recipe recipe_for(const std::optional<Recipe>& stored, const std::vector<std::string>& names) {
  if (stored) return *stored;
  const Recipe builtin = builtin_recipe();
  return builtin.fits(names) ? builtin : Recipe();
}

Recipe usable_recipe(const Dataset& data) {
  if (data.prices() == Prices::kNone || !data.has_time()) return {};
  return recipe_for(data.recipe(), data.all_feature_names());
}

Program compile(const Recipe& recipe) {
  std::string text;
  for (const auto& [name, expression] : recipe.features)
    text += fmt::format("{} = {}\n", name, expression);
  Program program;
  program.define({"the recipe", text});
  return program;
}

template <class T>
std::vector<T> whole_values(const Program& program, int node, const Dataset& data, int threads) {
  std::vector<T> values(data.rows());
  Evaluator(program, {node}, data, threads).fill(data.parts(), std::span(values), 1);
  for (const Symbol& symbol : data.symbols()) {
    const std::span own = std::span(values).subspan(symbol.rows.begin, symbol.rows.size());
    std::ranges::fill(own.first(std::min(program.reach(node), symbol.rows.size())), NAN);
    std::ranges::fill(own.last(std::min(program.ahead(node), symbol.rows.size())), NAN);
  }
  return values;
}

template std::vector<float> whole_values(const Program&, int, const Dataset&, int);

DataExpression::DataExpression(const Dataset& data, Source source, Program::Future future)
    : data_(data),
      program_(with_stored_features(data)),
      node_(program_.add(std::move(source), future)) {
  program_.check_columns(data.column_names());
}

template <class T>
std::vector<T> DataExpression::values(int threads) const {
  return whole_values<T>(program_, node_, data_, threads);
}

template std::vector<float> DataExpression::values(int) const;
template std::vector<double> DataExpression::values(int) const;

std::vector<int> DataExpression::stored_features() const {
  std::vector<int> used;
  for (const Node& node : program_.nodes()) {
    for (const int input : node.inputs) {
      if (input != Node::kNone && program_.nodes()[input].kind == Node::kStored)
        used.push_back(program_.nodes()[input].number);
    }
  }
  if (program_.nodes()[node_].kind == Node::kStored) used.push_back(program_.nodes()[node_].number);
  std::ranges::sort(used);
  used.erase(std::ranges::unique(used).begin(), used.end());
  return used;
}

bool DataExpression::sees_price_level(int threads) const {
  return find_price_levels(program_, {node_}, data_, threads)[0];
}

void DataExpression::check_clock(Clock clock) const {
  if (clock == Clock::kShared) return;
  check_alone(data_, program_.nodes()[node_], "the expression");
  if (const std::vector<int> used = stored_features(); !used.empty())
    lockstep::check_clock(data_.with_features(used), clock);
}

void check_clock(const Dataset& data, Clock clock) {
  if (clock == Clock::kShared) return;
  const std::optional<Recipe>& recipe = data.recipe();
  if (!recipe || !recipe->has_expressions() || data.symbols().size() < 2) return;
  const Program program = compile(*recipe);
  for (int i = 0; i < data.feature_count(); ++i) {
    if (const std::size_t column = data.column_of(i); column < program.features().size())
      check_alone(data, program.nodes()[program.features()[column].node],
                  "the feature " + data.feature_name(i));
  }
}

bool can_remake_on_device(const Dataset& data) {
  const Recipe recipe = usable_recipe(data);
  return std::ssize(recipe.features) == data.all_feature_count() && suits_device(compile(recipe));
}

void remake_features(Dataset& data, const std::string& label, int threads, const Device* device) {
  const TraceRange range("make features");
  const Recipe recipe = usable_recipe(data);
  Program program = compile(recipe);
  std::vector<int> nodes;
  for (const Program::Feature& feature : program.features()) nodes.push_back(feature.node);
  const std::size_t width = data.all_feature_count();
  const auto fill = [&](std::span<float> all) {
    const std::vector<RowBlock> blocks =
        cut_into_blocks(data.parts(), divide_up<std::int64_t>(1 << 20, width));
    parallel_items(threads, nodes.size() < width ? std::ssize(blocks) : 0, [&](std::int64_t i) {
      std::ranges::copy(data.unchecked_features(blocks[i].rows), &all[blocks[i].position * width]);
    });
    Evaluator(program, nodes, data, threads).fill(data.parts(), all, width);
  };
  if (device != nullptr) {
    data.set_features(evaluate_on_device(program, data, *device, threads));
  } else if (!nodes.empty()) {
    data.set_features(SharedArray<float>::make(data.rows() * width, fill));
  }
  if (!label.empty()) {
    const DataExpression expression(data, {"--label-expression", label}, Program::Future::kAllowed);
    data.set_labels(expression.values<float>(threads), expression.ahead());
  } else if (!recipe.label.empty()) {
    const int node = program.add({"the label", recipe.label}, Program::Future::kAllowed);
    data.set_labels(whole_values<float>(program, node, data, threads), program.ahead(node));
  }
}

void set_universe(Dataset& data, std::vector<std::byte> eligible, int threads) {
  data.set_eligible(std::move(eligible));
  const Program program = compile(usable_recipe(data));
  if (std::ranges::any_of(program.nodes(), [](const Node& node) {
        return node.spans_symbols() && node.kind != Node::kOther;
      }))
    remake_features(data, "", threads);
}

}  // namespace lockstep
