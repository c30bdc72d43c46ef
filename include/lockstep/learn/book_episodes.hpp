// An allocator's training account, forwards and backwards. It is AllocationRule and
// PortfolioAccount, less the rules that docs/allocator.md lists.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include "lockstep/learn/book_panel.hpp"
#include "lockstep/portfolio/allocation_rule.hpp"

namespace lockstep {

/// An Allocation, in the precision of its episodes.
template <class Real>
struct TradingRule {
  Real rate = 1;
  Real band = 0;
  Real hedge = 0;
};

/// One episode, and the memory that it is played in. Its functions are called by all threads of a
/// crew, of which each keeps to its own columns.
template <class Real>
struct BookEpisode {
  /// The least that the equity is taken to keep of itself in one step.
  static constexpr Real kLeastGrowth = 0.1F;

  /// What is known of one time once it is played.
  struct Step {
    Real score_size = 1;  ///< What the scores were divided by.
    Real shift = 0;  ///< The price of the net exposure, which lowers each trade by so many of its
                     ///< symbol's sizes.
    Real gain = 0;   ///< The book's return after costs, beyond that of cash.
  };

  BookPanel panel;
  TradingRule<Real> rule;
  int first = 0;  ///< Its first time in the panel.
  int length = 0;
  // By [step][column].
  Real* scores = nullptr;    ///< The network's, which `find_bets` standardises.
  Real* bets = nullptr;      ///< The targets less their bases.
  Real* values = nullptr;    ///< The positions after a step, over the equity before it.
  Real* slopes = nullptr;    ///< The loss's derivatives by the bets, and then by the scores.
  Real* adjoints = nullptr;  ///< By column: the loss's derivative by what is held.
  Step* steps = nullptr;

  /// The return that the loss counts.
  [[nodiscard]] LOCKSTEP_HD Real excess(int step) const {
    return steps[step].gain - panel.comparison[first + step];
  }

  template <class Crew>
  LOCKSTEP_HD void find_bets(Crew crew, int step) const {
    Real* own = at(scores, step);
    Real* left = at(bets, step);
    std::array<Real, 2> sums{};
    each(crew, step, [&](int i, const BookCell& cell) {
      if (cell.size > 0) sums = {sums[0] + 1, sums[1] + own[i]};
    });
    sums = crew.sum(sums);
    const Real count = std::max<Real>(sums[0], 1);
    const Real mean = panel.has_net ? sums[1] / count : 0;
    Real size = 0;
    each(crew, step, [&](int i, const BookCell& cell) {
      size += std::abs(own[i] = cell.size > 0 ? own[i] - mean : 0);
    });
    size = crew.sum(std::array{size})[0] / count + static_cast<Real>(kLeastScoreSize);
    each(crew, step, [&](int i, const BookCell&) { left[i] = own[i] /= size; });
    static_cast<void>(take_out_directions(crew, step, own, own, left));
    each(crew, step, [&](int i, const BookCell& cell) { left[i] *= cell.size; });
    if (crew.first() == 0) steps[step].score_size = size;
  }

  /// Trades all the steps, from cash.
  template <class Crew>
  LOCKSTEP_HD void play(Crew crew) const {
    Real before = 1;  // The growth of the step before.
    for (int step = 0; step < length; ++step) {
      const Real shift = panel.has_net && is_due(step) ? find_shift(crew, step, before) : 0;
      Real gain = 0;
      each(crew, step, [&](int i, const BookCell& cell) {
        const Trade now = trade(cell, step, i, before, shift);
        const Real after = now.held + now.filled;
        gain += now.held * (cell.gain_before + (now.held < 0 ? cell.borrowing_before : 0)) +
                after * (cell.gain_after + (after < 0 ? cell.borrowing_after : 0)) -
                now.filled *
                    ((now.filled > 0 ? cell.buying : -cell.selling) + cell.impact * now.filled);
        at(values, step)[i] = after * cell.carried;
      });
      gain = crew.sum(std::array{gain})[0];
      before = growth_of(gain);
      if (crew.first() != 0) continue;
      steps[step].shift = shift;
      steps[step].gain = gain;
    }
  }

  /// Finds the derivatives by the bets, and returns those by the rate and the band. The loss's
  /// derivative by a step's excess is `constant` plus `linear` times that excess. The first step
  /// only opens the book, and does not count.
  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD std::array<Real, 2> play_backwards(Crew crew, Real constant,
                                                               Real linear) const {
    std::array<Real, 2> by_rule{};
    each(crew, 0, [&](int i, const BookCell&) { adjoints[i] = 0; });
    for (int step = length - 1; step >= 0; --step) {
      const Real growth = growth_of(steps[step].gain);
      Real dilution = 0;
      each(crew, step,
           [&](int i, const BookCell&) { dilution += adjoints[i] * at(values, step)[i]; });
      dilution = crew.sum(std::array{dilution})[0] / (growth * growth);
      const Real by_gain = (step > 0 ? constant + linear * excess(step) : 0) -
                           (growth > kLeastGrowth ? dilution : 0);
      through_trades(crew, step, through_account(crew, step, by_gain), by_rule);
    }
    return crew.sum(by_rule);
  }

  /// Turns one step's derivatives by the bets into those by the network's scores, and returns that
  /// by the hedge.
  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Real find_bets_backwards(Crew crew, int step) const {
    const Real* own = at(scores, step);
    Real* slope = at(slopes, step);
    Real* left = at(bets, step);
    each(crew, step, [&](int i, const BookCell& cell) { left[i] = slope[i] *= cell.size; });
    const Real by_hedge = -take_out_directions(crew, step, slope, own, left);
    std::array<Real, 4> sums{};
    const auto sign_at = [&](int i) -> Real { return own[i] > 0 ? 1 : own[i] < 0 ? -1 : 0; };
    each(crew, step, [&](int i, const BookCell& cell) {
      if (cell.size > 0)
        sums = {sums[0] + 1, sums[1] + left[i] * own[i], sums[2] + left[i], sums[3] + sign_at(i)};
    });
    sums = crew.sum(sums);
    const Real count = std::max<Real>(sums[0], 1);
    const Real by_size = sums[1] / count;
    const Real mean = panel.has_net ? (sums[2] - by_size * sums[3]) / count : 0;
    each(crew, step, [&](int i, const BookCell& cell) {
      slope[i] =
          cell.size > 0 ? (left[i] - by_size * sign_at(i) - mean) / steps[step].score_size : 0;
    });
    return by_hedge;
  }

  /// One symbol's part of a rebalance.
  struct Trade {
    Real held = 0;
    Real gap = 0;     ///< From what is held to the target.
    Real weight = 0;  ///< The one that is asked for.
    Real filled = 0;
    Real side = 0;  ///< 1 or -1 where the weight is past its band and at no bound, and otherwise 0.
  };

  template <class T>
  [[nodiscard]] LOCKSTEP_HD T* at(T* all, int step) const {
    return all + std::int64_t{step} * panel.columns;
  }
  [[nodiscard]] LOCKSTEP_HD bool is_due(int step) const { return step % panel.rebalance == 0; }
  [[nodiscard]] LOCKSTEP_HD static Real growth_of(Real gain) {
    return std::max<Real>(1 + gain, +kLeastGrowth);
  }
  [[nodiscard]] LOCKSTEP_HD Real growth_before(int step) const {
    return step > 0 ? growth_of(steps[step - 1].gain) : 1;
  }

  template <class Crew, class Use>
  LOCKSTEP_HD void each(Crew crew, int step, Use use) const {
    const BookCell* cells = at(panel.cells, first + step);
    for (int i = crew.first(); i < panel.columns; i += Crew::kStep) use(i, cells[i]);
  }

  /// Takes from `left` the part of `whole` along each direction. Returns the sum, over those that
  /// hedge, of that part times `other`'s.
  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Real take_out_directions(Crew crew, int step, const Real* whole,
                                                     const Real* other, Real* left) const {
    Real products = 0;
    for (int k = 0; k < panel.all_directions; ++k) {
      const float* direction = at(panel.directions, (first + step) * panel.all_directions + k);
      std::array<Real, 2> parts{};
      each(crew, step, [&](int i, const BookCell&) {
        parts = {parts[0] + direction[i] * whole[i], parts[1] + direction[i] * other[i]};
      });
      parts = crew.sum(parts);
      if (k >= panel.neutral) products += parts[0] * parts[1];
      const Real part = k < panel.neutral ? parts[0] : rule.hedge * parts[0];
      each(crew, step, [&](int i, const BookCell&) { left[i] -= part * direction[i]; });
    }
    return products;
  }

  [[nodiscard]] LOCKSTEP_HD Trade trade(const BookCell& cell, int step, int column, Real growth,
                                        Real shift) const {
    Trade now{step > 0 ? at(values, step - 1)[column] / growth : 0};
    now.weight = now.held;
    if (cell.is_halted() || (!is_due(step) && cell.size > 0)) return now;
    now.gap = cell.base + (step > 0 ? 1 : static_cast<Real>(kFirstShare)) * at(bets, step)[column] -
              now.held;
    const Real pull = (step > 0 ? rule.rate : 1) * now.gap - shift * cell.size;
    const Real past = std::abs(pull) - (step > 0 ? rule.rate * rule.band * cell.band : 0);
    const Real side = past < 0 ? 0 : std::copysign(Real{1}, pull);
    const Real wanted = now.held + side * past;
    now.weight = std::clamp<Real>(wanted, cell.low, cell.high);
    now.side = now.weight == wanted && cell.size > 0 ? side : 0;
    now.filled = std::clamp<Real>(now.weight - now.held, -cell.most_sold, cell.most_bought);
    return now;
  }

  /// The shift at which the weights have their sum, by Newton's method within a bracket. Where the
  /// bounds leave none, it comes as near as it can.
  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Real find_shift(Crew crew, int step, Real growth) const {
    constexpr int kMostTries = 40;
    constexpr Real kTolerance = sizeof(Real) == sizeof(float) ? 1e-6F : 1e-14F;
    constexpr Real kFarthest = 1e3F;
    Real shift = 0;
    Real low = -kFarthest;
    Real high = kFarthest;
    Real reach = rule.rate / 4;
    for (int tries = 0; tries < kMostTries; ++tries) {
      std::array<Real, 3> sums{};
      each(crew, step, [&](int i, const BookCell& cell) {
        const Trade now = trade(cell, step, i, growth, shift);
        sums = {sums[0] + now.weight, sums[1] + std::abs(now.side) * cell.size,
                sums[2] + std::abs(now.weight)};
      });
      sums = crew.sum(sums);
      const Real miss = sums[0] - panel.net;
      if (std::abs(miss) <= kTolerance * sums[2]) break;
      (miss > 0 ? low : high) = shift;
      const Real newton = sums[1] > 0 ? std::abs(miss) / sums[1] : reach;
      shift += std::copysign(step > 0 ? std::min(newton, reach) : newton, miss);
      reach *= 2;
      if (shift <= low || shift >= high) shift = (low + high) / 2;
    }
    return shift;
  }

  /// Takes the adjoints from after a step to before its fills, and leaves the derivatives by the
  /// weights in `slopes`. Returns that by their sum.
  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Real through_account(Crew crew, int step, Real by_gain) const {
    const Real growth = growth_of(steps[step].gain);
    std::array<Real, 2> sums{};
    each(crew, step, [&](int i, const BookCell& cell) {
      const Trade now = trade(cell, step, i, growth_before(step), steps[step].shift);
      const Real by_position =
          adjoints[i] * cell.carried / growth +
          by_gain * (cell.gain_after + (now.held + now.filled < 0 ? cell.borrowing_after : 0));
      const Real by_fill = by_position - by_gain * ((now.filled > 0 ? cell.buying : -cell.selling) +
                                                    2 * cell.impact * now.filled);
      const Real by_weight = at(slopes, step)[i] =
          now.filled == now.weight - now.held ? by_fill : 0;
      adjoints[i] = by_position - by_weight +
                    by_gain * (cell.gain_before + (now.held < 0 ? cell.borrowing_before : 0));
      if (now.side != 0) sums = {sums[0] + by_weight * cell.size, sums[1] + cell.size};
    });
    sums = crew.sum(sums);
    return panel.has_net && sums[1] > 0 ? sums[0] / sums[1] : 0;
  }

  /// Takes the derivatives by a step's weights to its bets, its holdings and the rule.
  template <class Crew>
  LOCKSTEP_HD void through_trades(Crew crew, int step, Real by_net,
                                  std::array<Real, 2>& by_rule) const {
    each(crew, step, [&](int i, const BookCell& cell) {
      const Trade now = trade(cell, step, i, growth_before(step), steps[step].shift);
      Real& slope = at(slopes, step)[i];
      const Real by_weight = slope - by_net;
      slope =
          now.side != 0 ? by_weight * (step > 0 ? rule.rate : static_cast<Real>(kFirstShare)) : 0;
      if (now.side == 0 && now.weight == now.held &&
          (cell.is_halted() || !is_due(step) || (now.held > cell.low && now.held < cell.high)))
        adjoints[i] += by_weight;
      if (now.side == 0 || step == 0) return;
      adjoints[i] += by_weight * (1 - rule.rate);
      by_rule[0] += by_weight * (now.gap - now.side * rule.band * cell.band);
      by_rule[1] -= by_weight * now.side * rule.rate * cell.band;
    });
  }
};

}  // namespace lockstep
