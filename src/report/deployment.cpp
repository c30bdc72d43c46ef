#include "lockstep/report/deployment.hpp"

#include <fmt/ranges.h>

#include "lockstep/config/unused.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/host.hpp"

namespace lockstep {
namespace {

/// A symbol that is all warm-up has its last row, so that holdings of it can be sold.
std::vector<SymbolRows> rows_to_rank(const Deployment& deployment, bool newest_only) {
  const std::int64_t reach = signal_reach(deployment.trained.learn.boosting.smoothing);
  std::vector<SymbolRows> parts;
  for (int symbol = 0; symbol < std::ssize(deployment.data.symbols()); ++symbol) {
    if (symbol == deployment.benchmark) continue;
    Range rows = deployment.traded_rows(symbol);
    rows.begin = std::min(newest_only ? std::max(rows.begin, rows.end - 1 - reach) : rows.begin,
                          rows.end - 1);
    parts.push_back({symbol, rows});
  }
  return parts;
}

SharedArray<double> signals_to_rank(const Deployment& deployment, const Venue& venue) {
  std::vector<Decisions> members;
  for (const Snapshot& model : deployment.fold().members)
    members.push_back(decide(venue, model, deployment.threads));
  const SharedArray<double> mean = mean_signals(members);
  std::vector<double> signals(mean.begin(), mean.end());
  for (std::size_t part = 0; part < venue.parts.size(); ++part) {
    if (deployment.traded_rows(venue.parts[part].symbol).empty()) signals[venue.starts[part]] = NAN;
  }
  return signals;
}

}  // namespace

Deployment::Deployment(const RunFolder& run, const PredictSettings& settings)
    : model(run.model()),
      trained(model.settings_in(fold())),
      data(model.select(model.open(settings.data, settings.bars, settings.formats), fold())),
      threads(available_threads()),
      terms(make_terms(trained.market, data, 1)) {
  terms.goes_on = true;
  if (!trained.market.benchmark.empty())
    benchmark = data.symbol_index().find(trained.market.benchmark);
  newest_time_ = kAllTimes.begin;
  std::size_t funded = 0;
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    if (symbol != benchmark) newest_time_ = std::max(newest_time_, last_time(symbol));
    if (const Range rows = traded_rows(symbol);
        trained.market.capital && is_ever_eligible(data, {rows.begin, rows.end - 1}))
      ++funded;
  }
  terms.accounts = static_cast<double>(std::max<std::size_t>(funded, 1));
}

Range Deployment::traded_rows(int symbol) const {
  const Range rows = data.symbols()[symbol].rows;
  return {symbol == benchmark ? rows.end : std::min(rows.begin + data.warmup(), rows.end),
          rows.end};
}

std::int64_t Deployment::last_time(int symbol) const {
  const std::int64_t end = data.symbols()[symbol].rows.end;
  return data.has_time() ? data.aligned_times({symbol, {end - 1, end}})[0] : 0;
}

bool Deployment::is_stale(int symbol) const { return last_time(symbol) < newest_time_; }

void Deployment::check_newest_bars() const {
  std::vector<std::string> young;
  std::vector<std::string> stale;
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    const auto& [name, rows] = data.symbols()[symbol];
    if (rows.size() <= data.warmup())
      young.push_back(fmt::format("{} has {}", quote(name), rows.size()));
    if (is_stale(symbol))
      stale.push_back(fmt::format("{} ({})", quote(name), format_time(last_time(symbol))));
  }
  const std::string too_few = fmt::format("{}: too few bars: {}, and the newest needs {} before it",
                                          data.name(), first_few(young), data.warmup());
  if (young.size() == data.symbols().size()) throw InputError(too_few);
  if (!young.empty())
    warn(std::array{too_few + "; such a symbol is marked warmup, and is not bought"});
  if (!stale.empty())
    warn(std::array{fmt::format("{}: the newest bar is of {}, but these symbols end before it: {}",
                                data.name(), format_time(newest_time_), first_few(stale))});
}

std::vector<Adviser> Deployment::advisers() const {
  std::vector<Adviser> all;
  for (const Snapshot& member : fold().members)
    all.emplace_back(member, terms, trained.market.spread);
  return all;
}

Tape Deployment::tape_of(RowBlock block) const {
  const auto& [name, rows] = data.symbols()[block.symbol];
  if (data.prices() == Prices::kNone)
    return {block, data.features(block.rows),
            std::vector(block.rows.size(), flat_move(name, trained.market))};
  block.ends_part = block.rows.end == rows.end;
  return read_tape_block(data, block, trained.market);
}

std::vector<RowBlock> Deployment::blocks_of(int symbol, Range rows) const {
  const std::int64_t border =
      std::clamp(data.symbols()[symbol].rows.begin + data.warmup(), rows.begin, rows.end);
  return cut_into_blocks(
      std::array{SymbolRows{symbol, {rows.begin, border}}, SymbolRows{symbol, {border, rows.end}}},
      rows_in_a_block(data));
}

bool Deployment::signal_begins(int symbol, std::int64_t row) const {
  const std::int64_t place = row - data.symbols()[symbol].rows.begin;
  return place == 0 || place == data.warmup();
}

void Deployment::read_up_to(int symbol, std::int64_t row, Adviser& adviser) const {
  const Range rows{std::max(row - adviser.reach(), data.symbols()[symbol].rows.begin), row};
  for (const RowBlock& block : blocks_of(symbol, rows))
    adviser.read({block, data.features(block.rows)}, signal_begins(symbol, block.rows.begin),
                 threads);
}

TargetWeights::TargetWeights(const Deployment& deployment, bool newest_only)
    : venue(deployment.data, rows_to_rank(deployment, newest_only), deployment.trained.market),
      sections(venue),
      rebalancer(sections, signals_to_rank(deployment, venue), venue.market) {}

}  // namespace lockstep
