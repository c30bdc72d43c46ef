// A summary's figures as tables of text, which the terminal and the report both show.
#pragma once

#include <string>
#include <vector>

#include "lockstep/store/run_folder.hpp"

namespace lockstep {

/// The first row has the titles, and the first column the labels. It is empty where there is
/// nothing to show.
using TextTable = std::vector<std::vector<std::string>>;

/// `is_wide` adds the measures that a terminal has no room for.
TextTable overall_table(const Json& summary, bool is_wide);
TextTable fold_table(const Json& summary, bool is_wide);
TextTable seed_table(const Json& summary, bool is_wide);
/// Of many symbols, the best and the worst.
TextTable symbol_table(const Json& summary);
/// The largest gains and losses of one account.
TextTable contributor_table(const Json& summary);
/// A row for each year.
TextTable month_table(const Json& summary);
TextTable trial_table(const Json& summary);

/// As key=value.
std::string settings_text(const Json& settings);

/// Sentences on how the result came about, and on what flatters it.
std::vector<std::string> remarks_on(const Json& summary);

}  // namespace lockstep
