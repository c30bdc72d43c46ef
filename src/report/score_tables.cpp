#include "lockstep/report/score_tables.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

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
                              Figure{"max_drawdown", "drawdown", Style::kShare, true},
                              Figure{"exposure", "exposure", Style::kShare},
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

/// Of a table that is in order.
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

std::string settings_text(const Json& settings) {
  Row pairs;
  for (const auto& [name, value] : settings.items())
    pairs.push_back(fmt::format("{}={}", name, value.get<std::string>()));
  return fmt::to_string(fmt::join(pairs, " "));
}

TextTable overall_table(const Json& summary, bool is_wide) {
  const bool trades = has(summary, "costs");
  std::vector<std::pair<std::string, Json>> rows;
  for (const auto& [key, label] : {std::pair("test", trades ? "model" : "test"),
                                   {"buy_and_hold", "buy-and-hold"},
                                   {"zero_costs", "at zero costs"},
                                   {"double_costs", "at double costs"},
                                   {"one_bar_late", "one bar late"},
                                   {"market_orders", "market orders only"},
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
  const auto name = [](const Json& one) { return one.at("symbol").get<std::string>(); };
  if (!has(summary, "by_symbol") || summary.at("by_symbol").size() <= kMostSymbols)
    return list_table(summary, "by_symbol", "symbol", true, name);
  Json sorted{{"by_symbol", summary.at("by_symbol")}};
  std::ranges::stable_sort(
      sorted["by_symbol"].get_ref<Json::array_t&>(), std::greater(),
      [](const Json& one) { return one.at("test").at("log_return").get<double>(); });
  return ends_of(list_table(sorted, "by_symbol", "symbol", true, name));
}

TextTable contributor_table(const Json& summary) {
  if (!has(summary, "contributions") || summary.at("contributions").empty()) return {};
  TextTable table{{"symbol", "sum of its returns, on the whole equity", "bars held", "trades"}};
  for (const Json& one : summary.at("contributions")) {
    table.push_back({one.at("symbol"),
                     fmt::format("{:+.2f}%", 100 * one.at("contribution").get<double>()),
                     one.at("bars_held").dump(), one.at("trades").dump()});
  }
  return ends_of(std::move(table));
}

TextTable month_table(const Json& summary) {
  if (!has(summary, "by_year") || summary.at("by_year").empty()) return {};
  TextTable table{{"year", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct",
                   "Nov", "Dec", "in all", "holding"}};
  auto month = summary.at("by_month").begin();
  for (const Json& year : summary.at("by_year")) {
    Row& row = table.emplace_back(13);
    row[0] = year.at("year").dump();
    for (; month != summary.at("by_month").end(); ++month) {
      const std::string name = month->at("month");
      if (!name.starts_with(row[0])) break;
      row.at(std::stoi(name.substr(row[0].size() + 1))) =
          shown(month->at("return"), Style::kReturn);
    }
    for (const char* key : {"return", "buy_and_hold"})
      row.push_back(shown(year.at(key), Style::kReturn));
  }
  return table;
}

TextTable trial_table(const Json& summary) {
  if (!has(summary, "by_fold") || summary.value("trials", 1) < 2) return {};
  const Json& first = summary.at("by_fold")[0].at("validation");
  const bool is_loss = first.contains("rmse") || first.contains("log_loss");
  const std::string key = is_loss ? (first.contains("rmse") ? "rmse" : "log_loss")
                                  : summary.value("chosen_by", "log_return");
  TextTable table{{"chosen settings", "fold", "validation " + key, "worst trial"}};
  for (const Json& fold : summary.at("by_fold")) {
    std::vector<double> all;
    for (const Json& trial : fold.at("trials")) {
      if (has(trial, "validation")) all.push_back(trial.at("validation").at(key));
    }
    table.push_back(
        {settings_text(fold.at("settings")), fold.at("fold").dump(),
         fmt::format("{:.4g}", fold.at("validation").at(key).get<double>()),
         fmt::format("{:.4g}", is_loss ? std::ranges::max(all) : std::ranges::min(all))});
  }
  return table;
}

}  // namespace lockstep
