#include "lockstep/app/fold_relay.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "lockstep/device/threads.hpp"

namespace lockstep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Importance::Stretch, size, losses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FoldFindings, importance, gains, table, whole_table)

namespace {

std::string numbered(std::string_view name, std::size_t index) {
  return fmt::format("{}/{}", name, index);
}

// Unlike JSON's text, CBOR keeps infinities and NaN.
Snapshot pack_findings(const FoldFindings& findings) {
  Snapshot part;
  part.put("figures", nlohmann::json::to_cbor(findings));
  part.put("rules", findings.rules);
  return part;
}

FoldFindings unpack_findings(const Snapshot& part) {
  auto findings = nlohmann::json::from_cbor(part.text("figures")).get<FoldFindings>();
  findings.rules = part.get<SignalRule>("rules");
  return findings;
}

struct SymbolContribution {
  int symbol = 0;
  PortfolioAccount::Contribution sums;
};

Snapshot pack_totals(AccountTotals totals) {
  Snapshot part;
  std::vector<SymbolContribution> contributions;
  for (const auto& [symbol, sums] : totals.contributions) contributions.push_back({symbol, sums});
  part.put("orders", totals.orders);
  part.put("contributions", std::move(contributions));
  part.put("drivers", std::move(totals.drivers));
  part.put("by_member", std::move(totals.by_member));
  return part;
}

/// The results of accounts that another rank trades.
class ReceivedResults final : public FoldResults {
 public:
  ReceivedResults(const ReceiveScores& receive,
                  const std::function<void(std::string_view)>& on_trades)
      : receive_(receive), on_trades_(on_trades) {}

  // A study's test has no bars that were seen, so each block lies before `end`.
  std::optional<AccountsBlock> advance(std::int64_t /*end*/) override {
    Snapshot part = receive_();
    if (!part.has("times")) {
      totals_ = std::move(part);
      return std::nullopt;
    }
    times_ = part.get<std::int64_t>("times");
    AccountsBlock block{
        .times = times_,
        .sides = part.get<PortfolioAccount::Sides>("sides"),
        .risks = part.get<BarRisk>("risks"),
        .targets = part.get<Portfolio::Target>("targets"),
        .rebalances = {part.one<RebalanceCounts>("rebalances"), part.get<double>("leverages")}};
    for (int scenario = 0; scenario < kScenarios; ++scenario)
      block.whole.at(scenario) = part.get<BarResult>(numbered("whole", scenario));
    for (std::size_t i = 0; part.has(numbered("growths", i)); ++i)
      block.member_growths.push_back(part.get<double>(numbered("growths", i)));
    for (const int symbol : part.get<int>("symbols"))
      block.by_symbol.push_back({symbol, part.get<int>(numbered("places", symbol)),
                                 part.get<std::array<BarResult, 2>>(numbered("results", symbol))});
    on_trades_(part.text("trades"));
    return block;
  }

  AccountTotals take_totals(Range /*times*/) override {
    AccountTotals totals{.orders = totals_.one<decltype(totals.orders)>("orders"),
                         .drivers = totals_.get<Driver>("drivers"),
                         .by_member = totals_.get<RunningMeasures>("by_member")};
    for (const auto& [symbol, sums] : totals_.get<SymbolContribution>("contributions"))
      totals.contributions[symbol] = sums;
    return totals;
  }

 private:
  const ReceiveScores& receive_;
  const std::function<void(std::string_view)>& on_trades_;
  std::vector<std::int64_t> times_;  ///< The latest block's.
  Snapshot totals_;
};

}  // namespace

FoldSender::FoldSender(const Study& study)
    : study_(study),
      threads_(study.backend().device->threads()),
      scorer_(study.plan(), study.data(), study.splits(), threads_),
      trade_rows_(study.data(), study.plan().settings().learn.seed) {}

Snapshot FoldSender::pack_block(AccountsBlock block, int fold) const {
  Snapshot part;
  part.put("times", std::vector(block.times.begin(), block.times.end()));
  part.put("sides", std::move(block.sides));
  part.put("risks", std::move(block.risks));
  part.put("targets", std::move(block.targets));
  part.put("rebalances", std::array<RebalanceCounts, 1>{block.rebalances});
  part.put("leverages", std::move(block.rebalances.leverages_needed));
  for (int scenario = 0; scenario < kScenarios; ++scenario)
    part.put(numbered("whole", scenario), std::move(block.whole.at(scenario)));
  for (std::size_t i = 0; i < block.member_growths.size(); ++i)
    part.put(numbered("growths", i), std::move(block.member_growths[i]));
  std::vector<int> symbols;
  for (auto& [symbol, places, results] : block.by_symbol) {
    symbols.push_back(symbol);
    part.put(numbered("places", symbol), std::move(places));
    part.put(numbered("results", symbol), std::move(results));
  }
  part.put("symbols", std::move(symbols));
  std::vector<std::string> rows(threads_);
  parallel_blocks(threads_, std::ssize(block.deals), [&](int thread, Range deals) {
    std::string text;
    for (std::int64_t i = deals.begin; i < deals.end; ++i)
      trade_rows_.add(text, fold, block.deals[i]);
    rows[thread] = std::move(text);
  });
  part.put("trades", fmt::to_string(fmt::join(rows, "")));
  return part;
}

void FoldSender::score(FoldTask task, const ReadModel& read_model, const SendScores& send) {
  const FoldMarket market(study_.plan(), study_.data(), study_.splits(), task.choice);
  const auto send_results = [&](const FoldTest& test, FoldResults& results) {
    const SharedArray<double> signals = mean_signals(test.members);
    Snapshot opening;
    opening.put("signals", std::vector(signals.begin(), signals.end()));
    send(opening);
    while (std::optional<AccountsBlock> block = results.advance(kAllTimes.end)) {
      stop_if_signalled();
      send(pack_block(std::move(*block), task.choice.fold));
    }
    send(pack_totals(results.take_totals(kAllTimes)));
  };
  send(pack_findings(scorer_.score(market, std::move(task.decisions), read_model, send_results)));
}

FoldFindings receive_fold(const FoldMarket& market, const Window& whole_test,
                          const ReceiveScores& receive, const FoldTrader::Record& record,
                          const std::function<void(std::string_view)>& on_trades) {
  if (market.is_traded()) {
    const Decisions mean{.signals = receive().get<double>("signals")};
    ReceivedResults results(receive, on_trades);
    record({market.test, whole_test, {&mean, 1}, market.settings.learn.label.horizon}, results);
  }
  return unpack_findings(receive());
}

}  // namespace lockstep
