// Whether a result shows skill, and what speaks against it. docs/luck.md has the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/eval/scores.hpp"
#include "lockstep/features/leaks.hpp"

namespace lockstep {

/// The highest p-value that skill may have, and the fewest surrogates that can give it.
inline constexpr double kSignificance = 0.05;
inline constexpr int kFewestSurrogates = 19;
/// A smaller alpha is the rounding of a model that only holds.
inline constexpr double kLeastAlpha = 1e-9;

/// Something that speaks against a result.
struct Doubt {
  std::string name;
  double figure = 0;
  std::string sentence;
};

/// A test's Sharpe ratio beside those of the same study on markets with no edge.
struct Luck {
  Luck() = default;
  /// `done` are the Sharpe ratios of the surrogates scored so far, out of `all`.
  Luck(double real_sharpe, std::vector<double> done, int all);

  int surrogates = 0;
  std::int64_t as_good = 0;       ///< The surrogates that did at least as well.
  std::optional<double> p_value;  ///< None until all surrogates are done.
  std::vector<double> sharpes;
  std::string fingerprint;  ///< The fingerprint of the surrogates' models.

  [[nodiscard]] bool is_significant() const { return p_value && *p_value <= kSignificance; }
};

struct Verdict {
  bool skill = false;
  bool beats_luck = false;
  bool beats_holding = false;
  Benchmark against = Benchmark::kHolding;
  std::string sentence;
};

/// The doubts on a ledger, whose whole has these scores. Any that rules out skill comes first.
std::vector<Doubt> find_doubts(const AccountScores& scores, const Ledger& ledger,
                               const Dataset& data, const LeakCheck& leaks, int threads);

/// The doubt `leak`, of look-ahead bias, if any of these leaks is not trusted.
std::optional<Doubt> doubt_of_leaks(std::vector<Leak> leaks);

/// The doubt that leaves no room for skill, or null.
const Doubt* grave_doubt(std::span<const Doubt> doubts);

Verdict verdict_on(const AccountScores& scores, std::span<const Doubt> doubts,
                   const std::optional<Luck>& luck = {});

}  // namespace lockstep
