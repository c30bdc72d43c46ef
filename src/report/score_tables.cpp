#include "lockstep/report/score_tables.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "lockstep/market/labels.hpp"

namespace lockstep {
namespace {

using Row = std::vector<std::string>;

enum class Style { kReturn, kShare, kRatio, kLoss, kCount };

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
                              Figure{"max_drawdown", "drawdown", Style::kShare, true},
                              Figure{"exposure", "exposure", Style::kShare},
                              Figure{"beta", "beta", Style::kRatio},
                              Figure{"turnover", "turnover a year", Style::kCount},
                              Figure{"costs", "costs paid", Style::kShare},
                              Figure{"trades", "trades", Style::kCount, true},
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
    case Style::kLoss:
      return fmt::format("{:.6g}", value);
    default:
      return fmt::format("{:.0f}", value);
  }
}

/// The first row's measures choose the columns.
TextTable measures_table(const std::string& title,
                         const std::vector<std::pair<std::string, Json>>& rows, bool is_wide) {
  if (rows.empty()) return {};
  TextTable table{{title}};
  for (const auto& [label, measures] : rows) table.push_back({label});
  for (const Figure& figure : kFigures) {
    if (!has(rows[0].second, figure.key) || !(is_wide || figure.is_narrow)) continue;
    table[0].emplace_back(figure.title);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      table[i + 1].push_back(has(rows[i].second, figure.key)
                                 ? shown(rows[i].second.at(figure.key), figure.style)
                                 : "");
    }
  }
  return table;
}

/// A row for each item of a list that has two or more.
template <class Label>
TextTable list_table(const Json& summary, const char* key, const std::string& title, bool is_wide,
                     Label label) {
  std::vector<std::pair<std::string, Json>> rows;
  if (!has(summary, key) || summary.at(key).size() < 2 || !has(summary.at(key)[0], "test"))
    return {};
  for (const Json& item : summary.at(key)) rows.emplace_back(label(item), item.at("test"));
  TextTable table = measures_table(title, rows, is_wide);
  for (std::size_t i = 0; i < table.size() && has(summary.at(key)[0], "buy_and_hold"); ++i) {
    table[i].push_back(i == 0 ? "holding"
                              : shown(summary.at(key)[i - 1].at("buy_and_hold").at("total_return"),
                                      Style::kReturn));
  }
  return table;
}

std::string settings_text(const Json& settings) {
  Row pairs;
  for (const auto& [name, value] : settings.items())
    pairs.push_back(fmt::format("{}={}", name, value.get<std::string>()));
  return fmt::to_string(fmt::join(pairs, " "));
}

std::string divergence_text(const Json& members) {
  const Json& first = members.at(0);
  return fmt::format(
      "Models that diverged, whose trials were not chosen: {}. The first is seed {} of fold {}, "
      "with {}.",
      members.size(), first.at("seed").dump(), first.at("fold").dump(),
      settings_text(first.at("settings")));
}

std::string costs_text(const Json& costs) {
  const auto points = [&](const char* key) { return kBasisPoints * costs.at(key).get<double>(); };
  return fmt::format(
      "Costs: fees {:g} bp (maker {:g}), spread {:g} bp, impact {:g} bp, stop slippage {:g} bp, "
      "borrowing {:g}% a year.",
      points("fee"), points("maker_fee"), points("spread"), points("impact"),
      points("stop_slippage"), points("borrow_rate") / 100);
}

}  // namespace

TextTable overall_table(const Json& summary, bool is_wide) {
  const bool trades = has(summary, "costs");
  std::vector<std::pair<std::string, Json>> rows;
  for (const auto& [key, label] : {std::pair("test", trades ? "model" : "test"),
                                   {"buy_and_hold", "buy-and-hold"},
                                   {"zero_costs", "at zero costs"},
                                   {"double_costs", "at double costs"},
                                   {"one_bar_late", "one bar late"},
                                   {"reference", "reference policy"},
                                   {"unseen", "model, unseen bars"},
                                   {"trained_on", "model, bars it was trained on"}}) {
    if (has(summary, key)) rows.emplace_back(label, summary.at(key));
  }
  if (!trades && has(summary, "validation"))
    rows.emplace_back("validation", summary.at("validation"));
  return measures_table("", rows, is_wide);
}

TextTable fold_table(const Json& summary, bool is_wide) {
  return list_table(summary, "by_fold", "fold", is_wide, [](const Json& fold) {
    std::string number = fmt::format("{:<2} ", fold.at("fold").dump());
    if (!has(fold, "test_period")) return number;
    const std::string first = fold.at("test_period").at("first_time");
    const std::string last = fold.at("test_period").at("last_time");
    return number + first.substr(0, last.starts_with(first.substr(0, 10)) ? 16 : 10);
  });
}

TextTable seed_table(const Json& summary, bool is_wide) {
  return list_table(summary, "by_seed", "seed", is_wide,
                    [](const Json& seed) { return seed.at("seed").dump(); });
}

TextTable symbol_table(const Json& summary) {
  return list_table(summary, "by_symbol", "symbol", true,
                    [](const Json& one) { return one.at("symbol").get<std::string>(); });
}

TextTable trial_table(const Json& summary) {
  if (!has(summary, "by_fold") || summary.value("trials", 1) < 2) return {};
  const Json& first = summary.at("by_fold")[0].at("validation");
  const std::string key = first.contains("log_return") ? "log_return" : first.begin().key();
  TextTable table{{"chosen settings", "fold", "validation " + key, "worst trial"}};
  for (const Json& fold : summary.at("by_fold")) {
    std::vector<double> all;
    for (const Json& trial : fold.at("trials")) {
      if (has(trial, "validation")) all.push_back(trial.at("validation").at(key));
    }
    table.push_back({settings_text(fold.at("settings")), fold.at("fold").dump(),
                     fmt::format("{:.4g}", fold.at("validation").at(key).get<double>()),
                     fmt::format("{:.4g}", key == "log_return" ? std::ranges::min(all)
                                                               : std::ranges::max(all))});
  }
  return table;
}

std::vector<std::string> remarks_on(const Json& summary) {
  std::vector<std::string> remarks;
  if (has(summary, "trials")) {
    remarks.push_back(fmt::format(
        "Folds: {}. Trials in each, compared on validation alone: {}. Seeds, which share the "
        "account equally: {}.",
        summary.at("folds").dump(), summary.at("trials").dump(), summary.at("seeds").dump()));
  }
  if (summary.value("refit", false))
    remarks.emplace_back(
        "The models that were tested were refitted on training and validation together.");
  if (has(summary, "diverged")) remarks.push_back(divergence_text(summary.at("diverged")));
  if (has(summary, "seed_spread") && has(summary.at("seed_spread"), "sharpe")) {
    const auto figure = [&](const char* key) {
      return summary.at("seed_spread").at("sharpe").at(key).get<double>();
    };
    remarks.push_back(fmt::format(
        "The seeds' Sharpe ratios run from {:.2f} to {:.2f}, with a deviation of {:.2f}.",
        figure("least"), figure("most"), figure("deviation")));
  }
  if (has(summary, "trained_on")) {
    remarks.push_back(
        fmt::format("{} of these bars lie in the period that the model was trained or chosen on. "
                    "Its result there proves nothing.",
                    summary.at("trained_on").at("bars").dump()));
  }
  if (has(summary, "costs")) remarks.push_back(costs_text(summary.at("costs")));
  if (summary.value("closes_only", false)) {
    remarks.emplace_back(
        "The data has closes only, so orders fill at the close that they were decided on. That "
        "flatters short-term reversal.");
  }
  return remarks;
}

}  // namespace lockstep
