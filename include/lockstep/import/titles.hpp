// The titles that vendors give their columns.
#pragma once

#include <string>
#include <vector>

#include "lockstep/import/columns.hpp"

namespace lockstep {

/// A title's runs of letters, in lower case, and without words such as "price" that say nothing.
std::vector<std::string> words_of(const std::string& title);
/// The words of a title, joined.
std::string plain_title(const std::string& title);

/// The words of a title, joined, but for a unit such as "percent" or "in bps".
std::string without_unit(const std::string& title);
/// What a column of fractions must be divided by: 100 where its title says percent, 10,000 where it
/// says basis points, and otherwise 1.
double parts_in_one(const std::string& title);

/// How well a title fits a role: lower is better, and kNoFit is none.
int title_fit(const std::string& title, Role role);
inline constexpr int kNoFit = 1000;
/// The fit of a title that has a word for the role, among other words.
inline constexpr int kLooseFit = kNoFit - 1;

}  // namespace lockstep
