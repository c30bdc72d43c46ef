#include "lockstep/features/foresight.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "lockstep/core/ratio.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::Index;
using Eigen::MatrixXf;

// The sample: stretches of consecutive rows, spread over the data.
constexpr std::int64_t kValuesSampled = 1 << 21;
constexpr std::int64_t kFewestRowsSampled = 1 << 12;
constexpr std::int64_t kMostRowsSampled = 1 << 15;
constexpr std::int64_t kLongestStretch = 1 << 12;
constexpr std::int64_t kShortestStretch = 30;
constexpr int kSeriesInATask = 4;

// The targets: the return of each single later bar, and then those over several.
constexpr int kSingleBars = 64;
constexpr std::array kSpans{2, 3, 5, 10, 20, 50, 100, 250};
constexpr int kTargets = kSingleBars + kSpans.size();
/// What a bar's own past tells of later returns is no leak. The controls are these past returns,
/// given by their two ends in bars ago, and three more.
constexpr std::array<std::array<int, 2>, 8> kPastReturns{
    {{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 5}, {0, 10}, {0, 20}, {0, 50}}};
constexpr int kControls = kPastReturns.size() + 3;

constexpr double kLeastCorrelation = 0.25;
/// An honest feature says most of the next bar, and little of any one bar after it.
constexpr double kLeastOfALaterBar = 0.15;
/// The least significance of a leak, in standard errors. Chance passes it once in 25 million tries.
constexpr double kLeastSignificance = 5.5;
constexpr std::size_t kMostSuspectsTried = 20;

/// Each test is made on the values as they are, and again with their outliers cut back.
enum Pass { kPlain, kWinsorised, kPasses };

Foresight target_of(Index target) {
  const int bar = static_cast<int>(target) + 1;
  if (target < kSingleBars) return {.first = bar, .last = bar};
  return {.last = kSpans.at(target - kSingleBars)};
}

/// Short stretches show some correlation with any slow series, the more the longer the return.
double least_correlation(Index target, double stretch_rows) {
  const Foresight bars = target_of(target);
  return std::max(bars.first > 1 ? kLeastOfALaterBar : kLeastCorrelation,
                  2 * std::sqrt((bars.last - bars.first + 1) / stretch_rows));
}

/// Clips values to their 5th and 95th percentiles.
void winsorise(ArrayXd& values) {
  std::vector<double> some;
  for (Index i = 0; i < values.size(); i += (values.size() / 128) | 1) {
    if (std::isfinite(values[i])) some.push_back(values[i]);
  }
  if (some.empty()) return;
  std::ranges::sort(some);
  const double low = some[some.size() / 20];
  const double high = some.rbegin()[std::ssize(some) / 20];
  for (double& value : values) value = std::isfinite(value) ? std::clamp(value, low, high) : value;
}

/// Centres values on 0, which missing ones take. With `is_scaled` their deviation becomes 1.
Eigen::VectorXf centred(ArrayXd values, int pass, bool is_scaled = true) {
  if (pass == kWinsorised) winsorise(values);
  const auto known = values.isFinite().eval();
  const auto count = static_cast<double>(known.count());
  const double mean = ratio(known.select(values, 0).sum(), count);
  values = known.select(values - mean, 0);
  const double deviation = std::sqrt(ratio(values.square().sum(), count));
  const double scale = is_scaled ? 1 / deviation : 1;
  return (values * (deviation > 1e-12 * std::abs(mean) ? scale : 0)).cast<float>();
}

/// At each row, the value `to` rows later less that `from` rows later.
ArrayXd difference(const ArrayXd& values, Index from, Index to) {
  ArrayXd result = ArrayXd::Constant(values.size(), NAN);
  const Index first = std::max<Index>(-from, 0);
  if (const Index count = values.size() - std::max<Index>(to, 0) - first; count > 0)
    result.segment(first, count) =
        values.segment(first + to, count) - values.segment(first + from, count);
  return result;
}

struct Stretch {
  Stretch() = default;
  Stretch(const Dataset& data, const SymbolRows& part, int series, const ReadSeries& read)
      : times(data.aligned_times(part)), values(read(part.rows)), width(series) {
    const std::vector<Bar> bars = data.bars(part.rows);
    ArrayXXd own(bars.size(), 3);
    for (Index i = 0; const Bar& bar : bars)
      own.row(i++) << bar.close, std::log(bar.close / bar.open),
          (bar.close - bar.low) / (bar.high - bar.low);
    closes = own.col(0);
    if (const SharedArray<double> factors = data.adjustments(part.rows); !factors.empty())
      traded_closes = closes / Eigen::Map<const ArrayXd>(factors.data(), rows());
    own.col(0) = closes.log();
    for (int pass = 0; pass < kPasses; ++pass) prepare(own, pass);
  }

  [[nodiscard]] Index rows() const { return closes.size(); }

  /// `own` are the log close, and then the controls that come of a bar's other prices.
  void prepare(const ArrayXXd& own, int pass) {
    const ArrayXd level = own.col(0);
    MatrixXf& basis = controls.at(pass) = MatrixXf::Zero(rows(), kControls);
    for (Index i = 0; i < kControls; ++i) {
      const auto* past = i < own.cols() ? nullptr : &kPastReturns.at(i - own.cols());
      Eigen::VectorXf column = centred(
          past != nullptr ? difference(level, -(*past)[1], -(*past)[0]) : own.col(i).eval(), pass);
      column -= basis * (basis.transpose() * column);
      if (column.squaredNorm() > 1e-3F * static_cast<float>(rows()))
        basis.col(i) = column.normalized();
    }
    MatrixXf& later = targets.at(pass) = MatrixXf(rows(), kTargets);
    for (Index i = 0; i < kTargets; ++i)
      later.col(i) = centred(difference(level, target_of(i).first - 1, target_of(i).last), pass,
                             pass == kWinsorised);
    later -= basis * (basis.transpose() * later);
    target_squares.at(pass) = later.colwise().squaredNorm().cast<double>();
  }

  [[nodiscard]] ArrayXd form_of(int series, int form) const {
    ArrayXd own(rows());
    for (Index i = 0; i < rows(); ++i) own[i] = values[i * width + series];
    if (form == Foresight::kItself) return own;
    // A level of 0 is a blank that was filled.
    own = (own == 0).select(NAN, own);
    if (form == Foresight::kChange) return difference(own, -1, 0);
    if (form == Foresight::kOverClose) return own / closes;
    return traded_closes.size() > 0 ? (own / traded_closes).eval() : ArrayXd::Zero(rows());
  }

  /// A column for each form of each of these series, less what the controls explain.
  [[nodiscard]] MatrixXf residuals(Range series, int pass) const {
    MatrixXf forms(rows(), series.size() * Foresight::kForms);
    for (Index i = 0; i < forms.cols(); ++i)
      forms.col(i) = centred(form_of(static_cast<int>(series.begin + i / Foresight::kForms),
                                     static_cast<int>(i % Foresight::kForms)),
                             pass);
    return forms - controls.at(pass) * (controls.at(pass).transpose() * forms);
  }

  SharedArray<std::int64_t> times;  ///< Empty without /time.
  SharedArray<float> values;
  int width = 0;
  ArrayXd closes;
  ArrayXd traded_closes;  ///< The closes as traded; empty where they equal the adjusted ones.
  // By pass. The controls are orthonormal, and have been taken off the targets.
  std::array<MatrixXf, kPasses> controls;
  std::array<MatrixXf, kPasses> targets;
  std::array<Eigen::RowVectorXd, kPasses> target_squares;
};

/// A correlation that is large, and may yet be chance.
struct Suspect {
  int form = 0;
  Index target = 0;
  int pass = 0;
  double correlation = 0;
  std::span<const Stretch> where;
};

/// Sums of the products of some series' forms with the targets, over some stretches.
struct Products {
  ArrayXXd products;
  Eigen::VectorXd form_squares;
  Eigen::RowVectorXd target_squares;
  double rows = 0;

  void add(const Products& more) {
    *this = rows == 0 ? more
                      : Products{products + more.products, form_squares + more.form_squares,
                                 target_squares + more.target_squares, rows + more.rows};
  }

  /// Adds the correlations that pass `factor` times their bound to their series' suspects.
  void list(std::span<const Stretch> where, int pass, double factor,
            std::span<std::vector<Suspect>> suspects) const {
    for (Index target = 0; target < kTargets; ++target) {
      const double least =
          factor * least_correlation(target, rows / static_cast<double>(where.size()));
      for (Index i = 0; i < products.rows(); ++i) {
        const double correlation =
            ratio(products(i, target), std::sqrt(form_squares[i] * target_squares[target]));
        // Of a form that the controls explain, only rounding is left.
        if (std::abs(correlation) > least && form_squares[i] > 1e-6 * rows)
          suspects[i / Foresight::kForms].push_back(
              {static_cast<int>(i % Foresight::kForms), target, pass, correlation, where});
      }
    }
  }
};

std::vector<std::vector<Suspect>> find_suspects(std::span<const Stretch> sample, Range series) {
  std::vector<std::vector<Suspect>> suspects(series.size());
  for (int pass = 0; pass < kPasses; ++pass) {
    Products all;
    for (const Stretch& stretch : sample) {
      const MatrixXf forms = stretch.residuals(series, pass);
      const MatrixXf products = forms.transpose() * stretch.targets.at(pass);
      const Products own{products.cast<double>(), forms.colwise().squaredNorm().cast<double>(),
                         stretch.target_squares.at(pass), static_cast<double>(stretch.rows())};
      // One symbol, or one period, may leak alone.
      own.list({&stretch, 1}, pass, 2, suspects);
      all.add(own);
    }
    all.list(sample, pass, 1, suspects);
  }
  return suspects;
}

/// Symbols move together and long returns overlap, so the products of one time, or of a few times
/// in a row, count as one observation.
bool is_significant(const Suspect& suspect, int series) {
  const Foresight bars = target_of(suspect.target);
  double step = 0;
  for (const Stretch& stretch : suspect.where) {
    const auto rows = static_cast<double>(stretch.rows() - 1);
    step += stretch.times.empty()
                ? 1
                : static_cast<double>(stretch.times.back() - stretch.times.front()) / rows;
  }
  step *= 2 * bars.last / static_cast<double>(suspect.where.size());
  const std::int64_t length = bars.first == bars.last ? 1 : std::llround(step);
  std::unordered_map<std::int64_t, double> sums;
  for (std::int64_t row = 0; const Stretch& stretch : suspect.where) {
    const MatrixXf forms = stretch.residuals({series, series + 1}, suspect.pass);
    for (Index i = 0; i < stretch.rows(); ++i, ++row)
      sums[(stretch.times.empty() ? row : stretch.times[i]) / length] +=
          forms(i, suspect.form) * stretch.targets.at(suspect.pass)(i, suspect.target);
  }
  double total = 0;
  double squares = 0;
  for (const auto& [cluster, sum] : sums) {
    total += sum;
    squares += sum * sum;
  }
  return std::abs(total) > kLeastSignificance * std::sqrt(squares);
}

std::optional<Foresight> strongest_of(std::vector<Suspect> suspects, int series) {
  std::ranges::stable_sort(suspects, std::greater(), [](const Suspect& suspect) {
    // Of two that are as strong but for rounding, the plainer comes first.
    return std::pair(suspect.where.size(), std::round(100 * std::abs(suspect.correlation)));
  });
  suspects.resize(std::min(suspects.size(), kMostSuspectsTried));
  for (const Suspect& suspect : suspects) {
    if (!is_significant(suspect, series)) continue;
    Foresight found = target_of(suspect.target);
    found.form = static_cast<Foresight::Form>(suspect.form);
    found.correlation = suspect.correlation;
    return found;
  }
  return std::nullopt;
}

std::vector<RowBlock> choose_stretches(const Dataset& data, int series) {
  const std::int64_t budget =
      std::clamp(kValuesSampled / series, kFewestRowsSampled, kMostRowsSampled);
  std::vector<RowBlock> all = cut_into_blocks(data.parts(), std::min(kLongestStretch, budget / 4));
  std::erase_if(all, [](const RowBlock& block) { return block.rows.size() < kShortestStretch; });
  const std::int64_t count = divide_up(std::ssize(all), divide_up(data.rows(), budget));
  std::vector<RowBlock> chosen;
  for (std::int64_t i = 0; i < count; ++i)
    chosen.push_back(all[i * (all.size() - 1) / std::max<std::int64_t>(count - 1, 1)]);
  return chosen;
}

}  // namespace

std::vector<std::optional<Foresight>> find_foresight(const Dataset& data, int series,
                                                     const ReadSeries& read, int threads) {
  std::vector<std::optional<Foresight>> found(series);
  const std::vector<RowBlock> blocks = choose_stretches(data, series);
  if (blocks.empty()) return found;
  std::vector<Stretch> sample(blocks.size());
  parallel_items(threads, std::ssize(blocks),
                 [&](std::int64_t i) { sample[i] = Stretch(data, blocks[i], series, read); });
  parallel_items(threads, divide_up(series, kSeriesInATask), [&](std::int64_t task) {
    int next = static_cast<int>(task) * kSeriesInATask;
    for (std::vector<Suspect>& own :
         find_suspects(sample, {next, std::min(next + kSeriesInATask, series)})) {
      found[next] = strongest_of(std::move(own), next);
      ++next;
    }
  });
  return found;
}

}  // namespace lockstep
