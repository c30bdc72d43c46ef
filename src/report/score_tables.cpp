#include "lockstep/report/score_tables.hpp"

#include <fmt/ranges.h>

namespace lockstep {
namespace {

using Row = std::vector<std::string>;

/// A longer list of symbols shows so many at each end.
constexpr std::size_t kMostSymbols = 60;
constexpr std::size_t kSymbolsAtAnEnd = 15;

enum class Style { kReturn, kShare, kRatio, kCorrelation, kLoss, kCount };

struct Figure {
  const char* key;
  const char* title;
  Style style;
  bool is_narrow = false;  ///< It is shown on a terminal too.
};

constexpr std::array kFigures{Figure{"total_return", "return", Style::kReturn, true},
                              Figure{"annual_return", "a year", Style::kReturn, true},
                              Figure{"sharpe", "Sharpe", Style::kRatio, true},
                              Figure{"sortino", "Sortino", Style::kRatio},
                              Figure{"volatility", "volatility", Style::kShare},
                              Figure{"max_drawdown", "drawdown", Style::kShare, true},
                              Figure{"net_exposure", "net exposure", Style::kShare},
                              Figure{"gross_exposure", "gross exposure", Style::kShare},
                              Figure{"beta", "beta", Style::kRatio},
                              Figure{"turnover", "turnover a year", Style::kCount},
                              Figure{"costs", "costs paid", Style::kShare},
                              Figure{"trades", "trades", Style::kCount, true},
                              Figure{"round_trips", "round trips", Style::kCount},
                              Figure{"rank_ic", "rank IC", Style::kCorrelation, true},
                              Figure{"rmse", "RMSE", Style::kLoss, true},
                              Figure{"log_loss", "log loss", Style::kLoss, true},
                              Figure{"accuracy", "accuracy", Style::kShare, true},
                              Figure{"auc", "AUC", Style::kLoss, true},
                              Figure{"rows", "rows", Style::kCount, true}};

std::string shown(double value, Style style) {
  switch (style) {
    case Style::kReturn:
      return value < 100 ? fmt::format("{:+.1f}%", 100 * value) : fmt::format("x{:.3g}", 1 + value);
    case Style::kShare:
      return fmt::format("{:.1f}%", 100 * value);
    case Style::kRatio:
      return fmt::format("{:.2f}", value);
    case Style::kCorrelation:
      return fmt::format("{:.3f}", value);
    case Style::kLoss:
      return fmt::format("{:.6g}", value);
    default:
      return fmt::format("{:.0f}", value);
  }
}

using LabelledResults = std::vector<std::pair<std::string, TestResult>>;

/// A row for each of two or more results, with the return of buy-and-hold where they have it.
TextTable results_table(const std::string& title, const LabelledResults& results, bool is_wide) {
  if (results.size() < 2 || results[0].second.test.empty()) return {};
  std::vector<std::pair<std::string, Metrics>> rows;
  for (const auto& [label, result] : results) rows.emplace_back(label, result.test);
  TextTable table = measures_table(title, rows, is_wide);
  if (results[0].second.buy_and_hold.empty()) return table;
  table[0].emplace_back("holding");
  for (std::size_t i = 0; const auto& [label, result] : results)
    table[++i].push_back(shown(metric(result.buy_and_hold, "total_return"), Style::kReturn));
  return table;
}

/// The first and last rows of a long table that is in order.
TextTable ends_of(TextTable table) {
  if (table.size() <= 2 * kSymbolsAtAnEnd + 2) return table;
  Row gap(table[0].size());
  gap[0] = fmt::format("{} more", table.size() - 1 - 2 * kSymbolsAtAnEnd);
  table.insert(table.erase(table.begin() + 1 + kSymbolsAtAnEnd, table.end() - kSymbolsAtAnEnd),
               gap);
  return table;
}

}  // namespace

TextTable measures_table(const std::string& title,
                         const std::vector<std::pair<std::string, Metrics>>& rows, bool is_wide) {
  if (rows.empty()) return {};
  TextTable table{{title}};
  for (const auto& [label, measures] : rows) table.push_back({label});
  for (const Figure& figure : kFigures) {
    if (!has_metric(rows[0].second, figure.key) || !(is_wide || figure.is_narrow)) continue;
    table[0].emplace_back(figure.title);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double value = metric(rows[i].second, figure.key);
      table[i + 1].push_back(std::isnan(value) ? "" : shown(value, figure.style));
    }
  }
  return table;
}

std::string table_text(const TextTable& table) {
  std::string out = table.empty() ? "" : "\n";
  for (const auto& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::size_t width =
          std::ranges::max(table, {},
                           [&](const auto& other) { return other[column].size(); })[column]
              .size();
      out += column == 0 ? fmt::format("  {:<{}}", row[0], width)
                         : fmt::format("{:>{}}", row[column], width + 3);
    }
    out += '\n';
  }
  return out;
}

std::string settings_text(const SettingValues& settings) {
  Row pairs;
  for (const auto& [name, value] : settings) pairs.push_back(fmt::format("{}={}", name, value));
  return fmt::to_string(fmt::join(pairs, " "));
}

TextTable overall_table(const Summary& summary, bool is_wide) {
  const Evaluation& all = summary.evaluation;
  const bool trades = !summary.market.costs.empty();
  std::vector<std::pair<std::string, Metrics>> rows{
      {trades ? "model" : "test", all.result.test},
      {"buy-and-hold", all.result.buy_and_hold},
      {"at zero costs", all.scenarios[kZeroCosts]},
      {"at double costs", all.scenarios[kDoubleCosts]},
      {"one bar late", all.scenarios[kOneBarLate]},
      {"market orders only", all.scenarios[kMarketOrders]},
      {"reference policy", all.scenarios[kReference]},

      {"model, bars it was trained on", all.trained_on}};
  if (!trades) rows.emplace_back("validation", summary.validation);
  std::erase_if(rows, [](const auto& row) { return row.second.empty(); });
  return measures_table("", rows, is_wide);
}

TextTable fold_table(const Summary& summary, bool is_wide) {
  LabelledResults results;
  for (const FoldSummary& fold : summary.by_fold) {
    const auto& [first, last] = fold.test_period;
    results.emplace_back(
        fmt::format("{:<2} {}", fold.fold,
                    first.substr(0, last.starts_with(first.substr(0, 10)) ? 16 : 10)),
        fold.result);
  }
  return results_table("fold", results, is_wide);
}

TextTable seed_table(const Summary& summary, bool is_wide) {
  LabelledResults results;
  for (const auto& [seed, test] : summary.evaluation.by_seed)
    results.emplace_back(fmt::to_string(seed), TestResult{test});
  return results_table("seed", results, is_wide);
}

TextTable symbol_table(const Summary& summary) {
  LabelledResults results;
  for (const auto& [symbol, result] : summary.evaluation.by_symbol)
    results.emplace_back(symbol, result);
  if (results.size() <= kMostSymbols) return results_table("symbol", results, true);
  std::ranges::stable_sort(results, std::greater(),
                           [](const auto& one) { return metric(one.second.test, "log_return"); });
  return ends_of(results_table("symbol", results, true));
}

TextTable contributor_table(const Summary& summary) {
  if (summary.evaluation.contributions.empty()) return {};
  TextTable table{{"symbol", "sum of its returns, on the whole equity", "bars held", "trades"}};
  for (const auto& [symbol, sums] : summary.evaluation.contributions)
    table.push_back({symbol, fmt::format("{:+.2f}%", 100 * sums.returns),
                     fmt::to_string(sums.bars_held), fmt::to_string(sums.fills)});
  return ends_of(std::move(table));
}

TextTable month_table(const Summary& summary) {
  const Evaluation& all = summary.evaluation;
  if (all.by_year.empty()) return {};
  TextTable table{{"year", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct",
                   "Nov", "Dec", "in all", "holding"}};
  auto month = all.by_month.begin();
  for (const Evaluation::CalendarReturn& year : all.by_year) {
    Row& row = table.emplace_back(13);
    row[0] = fmt::to_string(year.year);
    for (; month != all.by_month.end() && month->year == year.year; ++month)
      row.at(month->month) = shown(month->own, Style::kReturn);
    for (const double gain : {year.own, year.buy_and_hold})
      row.push_back(shown(gain, Style::kReturn));
  }
  return table;
}

TextTable trial_table(const Summary& summary) {
  if (summary.by_fold.empty() || summary.trials() < 2) return {};
  std::string key = summary.chosen_by.empty() ? "log_return" : summary.chosen_by;
  bool is_loss = false;
  for (const char* loss : {"log_loss", "rmse"}) {
    if (has_metric(summary.by_fold[0].validation, loss))
      std::tie(key, is_loss) = std::pair(loss, true);
  }
  TextTable table{{"chosen settings", "fold", "validation " + key, "worst trial"}};
  for (const FoldSummary& fold : summary.by_fold) {
    std::vector<double> all;
    for (const FoldSummary::Trial& trial : fold.trials) {
      if (!trial.validation.empty()) all.push_back(metric(trial.validation, key));
    }
    table.push_back(
        {settings_text(fold.settings), fmt::to_string(fold.fold),
         fmt::format("{:.4g}", metric(fold.validation, key)),
         fmt::format("{:.4g}", is_loss ? std::ranges::max(all) : std::ranges::min(all))});
  }
  return table;
}

}  // namespace lockstep
