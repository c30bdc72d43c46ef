// A summary's figures as tables of text, which the terminal and the report both show.
#pragma once

#include <string>
#include <vector>

#include "lockstep/store/run_folder.hpp"
#include "lockstep/store/summary.hpp"

namespace lockstep {

/// The first row has the titles, and the first column the labels. It is empty where there is
/// nothing to show.
using TextTable = std::vector<std::vector<std::string>>;

/// `is_wide` adds the measures that a terminal has no room for.
TextTable overall_table(const Summary& summary, bool is_wide);
TextTable fold_table(const Summary& summary, bool is_wide);
TextTable seed_table(const Summary& summary, bool is_wide);
/// Of many symbols, the best and the worst.
TextTable symbol_table(const Summary& summary);
/// The largest gains and losses of one account.
TextTable contributor_table(const Summary& summary);
/// A row for each year.
TextTable month_table(const Summary& summary);
TextTable trial_table(const Summary& summary);

/// A row for each label and its measures. The first row's measures choose the columns.
TextTable measures_table(const std::string& title,
                         const std::vector<std::pair<std::string, Metrics>>& rows, bool is_wide);
/// For a terminal.
std::string table_text(const TextTable& table);

/// As key=value.
std::string settings_text(const SettingValues& settings);

/// The sentences of the doubts that the verdict's own sentence has not told.
std::vector<std::string> doubt_sentences(const Evaluation& evaluation);
/// Says what leverage --target-volatility needs, where --leverage held it down at most rebalances;
/// otherwise it is empty.
std::string leverage_sentence(const Metrics& test);
/// Sentences on how the result came about, and on what flatters it.
std::vector<std::string> remarks_on(const Summary& summary);

}  // namespace lockstep
