// An allocator's training account, forwards and backwards. It is AllocationRule and
// PortfolioAccount, less the rules that docs/allocator.md lists.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include "lockstep/device/for_each_crew.hpp"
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

  /// How many steps ahead cells are prefetched into the cache.
  static constexpr int kStepsAhead = 4;

  /// What is known of one time once it is played.
  struct Step {
    Real score_size = 1;  ///< What the scores were divided by.
    /// The price of the net exposure, which lowers each trade by so many of its symbol's sizes.
    Real shift = 0;
    Real gain = 0;  ///< The book's return after costs, beyond that of cash.
  };

  BookPanel panel;
  TradingRule<Real> rule;
  int first = 0;  ///< The episode's first time in the panel.
  int length = 0;
  // The next four arrays are by [step][column].
  Real* scores = nullptr;    ///< The network's scores, which `find_bets` standardises.
  Real* bets = nullptr;      ///< The targets less their bases.
  Real* holdings = nullptr;  ///< The weights that a step leaves to the next.
  Real* slopes = nullptr;    ///< The loss's derivatives by the bets, and then by the scores.
  /// By column, from step to step: what is held, or backwards the loss's derivative by that.
  Real* carried = nullptr;
  Step* steps = nullptr;

  /// The return that the loss counts.
  [[nodiscard]] LOCKSTEP_HD Real excess(int step) const {
    return steps[step].gain - panel.comparison[first + step];
  }

  template <class Crew>
  LOCKSTEP_HD void find_bets(Crew crew, int step) const {
    const BookRow cells = panel.cells_at(first + step);
    prefetch_directions(crew, step);
    CrewArray own(crew, at(scores, step), panel.columns);
    CrewArray left(crew, at(bets, step), panel.columns);
    std::array<Real, 2> sums{};
    each(crew, [&](CrewIndex i) {
      if (cells[i.index].size > 0) sums = {sums[0] + 1, sums[1] + own[i]};
    });
    sums = crew.sum(sums);
    const Real count = std::max<Real>(sums[0], 1);
    const Real mean = panel.has_net ? sums[1] / count : 0;
    Real size = 0;
    each(crew, [&](CrewIndex i) {
      size += std::abs(own[i] = cells[i.index].size > 0 ? own[i] - mean : 0);
    });
    size = crew.sum(std::array{size})[0] / count + static_cast<Real>(kLeastScoreSize);
    each(crew, [&](CrewIndex i) { at(scores, step)[i.index] = left[i] = own[i] /= size; });
    static_cast<void>(take_out_directions(crew, step, own, own, left));
    each(crew, [&](CrewIndex i) { at(bets, step)[i.index] = left[i] * cells[i.index].size; });
    if (crew.first() == 0) steps[step].score_size = size;
  }

  /// Trades all the steps, from cash. Each waits for the one before, so its inputs are asked for a
  /// step ahead.
  template <class Crew>
  LOCKSTEP_HD void play(Crew crew) const {
    CrewArray held(crew, carried, panel.columns);
    each(crew, [&](CrewIndex i) { held[i] = 0; });
    Inputs<Crew> next = inputs_of(crew, 0);
    for (int step = 0; step < length; ++step) {
      Inputs<Crew> now = next;
      next = inputs_of(crew, std::min(step + 1, length - 1));
      prefetch_cells(crew, std::min(step + kStepsAhead, length - 1));
      const Real shift = panel.has_net && now.is_due ? find_shift(crew, now, held) : 0;
      Real gain = 0;
      each(crew, [&](CrewIndex i) {
        const BookCell cell = now.cells[i];
        const Real filled = trade(now, i, held[i], shift).filled;
        const Real after = held[i] + filled;
        gain += held[i] * (cell.gain_before + (held[i] < 0 ? cell.borrowing_before : 0)) +
                after * (cell.gain_after + (after < 0 ? cell.borrowing_after : 0)) -
                filled * ((filled > 0 ? cell.buying : -cell.selling) + cell.impact * filled);
        held[i] = after * cell.carried;
      });
      gain = crew.sum(std::array{gain})[0];
      each(crew, [&](CrewIndex i) { at(holdings, step)[i.index] = held[i] /= growth_of(gain); });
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
    CrewArray adjoints(crew, carried, panel.columns);
    each(crew, [&](CrewIndex i) { adjoints[i] = 0; });
    Replay<Crew> next = replay_of(crew, length - 1);
    Real dilution = 0;
    for (int step = length - 1; step >= 0; --step) {
      Replay<Crew> now = next;
      next = replay_of(crew, std::max(step - 1, 0));
      prefetch_cells(crew, std::max(step - kStepsAhead, 0));
      const Real growth = growth_of(now.played.gain);
      const Real by_gain = (step > 0 ? constant + linear * (now.played.gain - now.comparison) : 0) -
                           (growth > kLeastGrowth ? dilution / growth : 0);
      const Real by_net = through_account(crew, now, by_gain, adjoints);
      through_trades(crew, now, by_net, adjoints, by_rule);
      dilution = 0;
      each(crew, [&](CrewIndex i) { dilution += adjoints[i] * now.held(i); });
      dilution = crew.sum(std::array{dilution})[0];
    }
    return crew.sum(by_rule);
  }

  /// Turns one step's derivatives by the bets into those by the network's scores, and returns that
  /// by the hedge.
  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Real find_bets_backwards(Crew crew, int step) const {
    const BookRow cells = panel.cells_at(first + step);
    prefetch_directions(crew, step);
    CrewArray own(crew, at(scores, step), panel.columns);
    CrewArray slope(crew, at(slopes, step), panel.columns);
    CrewArray left(crew, at(bets, step), panel.columns);
    each(crew, [&](CrewIndex i) { left[i] = slope[i] *= cells[i.index].size; });
    const Real by_hedge = -take_out_directions(crew, step, slope, own, left);
    std::array<Real, 4> sums{};
    const auto sign_at = [&](CrewIndex i) -> Real { return own[i] > 0 ? 1 : own[i] < 0 ? -1 : 0; };
    each(crew, [&](CrewIndex i) {
      if (cells[i.index].size > 0)
        sums = {sums[0] + 1, sums[1] + left[i] * own[i], sums[2] + left[i], sums[3] + sign_at(i)};
    });
    sums = crew.sum(sums);
    const Real count = std::max<Real>(sums[0], 1);
    const Real by_size = sums[1] / count;
    const Real mean = panel.has_net ? (sums[2] - by_size * sums[3]) / count : 0;
    each(crew, [&](CrewIndex i) {
      at(slopes, step)[i.index] =
          cells[i.index].size > 0 ? (left[i] - by_size * sign_at(i) - mean) / steps[step].score_size
                                  : 0;
    });
    return by_hedge;
  }

  /// The cells and bets that one step trades by.
  template <class Crew>
  struct Inputs {
    int step;
    bool is_due;  ///< The step rebalances.
    CrewArray<Crew, BookRow> cells;
    CrewArray<Crew, Real*> bets;
  };

  /// A step's inputs and results, as the backward pass reads them.
  template <class Crew>
  struct Replay : Inputs<Crew> {
    CrewArray<Crew, Real*> before;  ///< The holdings before the step, unless it is the first.
    CrewArray<Crew, Real*> slopes;
    Step played;
    float comparison;

    [[nodiscard]] LOCKSTEP_HD Real held(CrewIndex i) { return this->step > 0 ? before[i] : 0; }
  };

  /// One symbol's part of a rebalance.
  struct Trade {
    Real gap = 0;     ///< The target weight less the weight that is held.
    Real weight = 0;  ///< The weight that is asked for.
    Real filled = 0;
    Real side = 0;  ///< 1 or -1 where the weight is past its band and at no bound, and otherwise 0.
  };

  template <class T>
  [[nodiscard]] LOCKSTEP_HD T* at(T* all, int step) const {
    return all + std::int64_t{step} * panel.columns;
  }

  [[nodiscard]] LOCKSTEP_HD static Real within(Real value, Real low, Real high) {
    const Real raised = value < low ? low : value;
    return raised > high ? high : raised;
  }
  [[nodiscard]] LOCKSTEP_HD static Real growth_of(Real gain) {
    return std::max<Real>(1 + gain, +kLeastGrowth);
  }

  template <class Crew>
  LOCKSTEP_HD void prefetch_cells(Crew crew, int step) const {
    crew.prefetch(panel.cells_at(first + step).pieces, sizeof(BookCell) * panel.columns);
  }
  template <class Crew>
  LOCKSTEP_HD void prefetch_directions(Crew crew, int step) const {
    crew.prefetch(at(panel.directions, (first + step) * panel.all_directions),
                  sizeof(float) * panel.all_directions * panel.columns);
  }

  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Inputs<Crew> inputs_of(Crew crew, int step) const {
    return {step,
            step % panel.rebalance == 0,
            {crew, panel.cells_at(first + step), panel.columns},
            {crew, at(bets, step), panel.columns}};
  }
  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Replay<Crew> replay_of(Crew crew, int step) const {
    return {inputs_of(crew, step),
            {crew, at(holdings, std::max(step - 1, 0)), panel.columns},
            {crew, at(slopes, step), panel.columns},
            steps[step],
            panel.comparison[first + step]};
  }

  template <class Crew, class Use>
  LOCKSTEP_HD void each(Crew crew, Use use) const {
    for_own_indices(crew, panel.columns, use);
  }

  /// Takes from `left` the part of `whole` along each direction, a few of those at a time. Returns
  /// the sum, over those that hedge, of that part times `other`'s.
  template <class Crew, class Values>
  [[nodiscard]] LOCKSTEP_HD Real take_out_directions(Crew crew, int step, Values& whole,
                                                     Values& other, Values& left) const {
    constexpr int kAtOnce = 4;
    Real products = 0;
    for (int begin = 0; begin < panel.all_directions; begin += kAtOnce) {
      const auto direction = [&](int k) {
        const int own = std::min(begin + k, panel.all_directions - 1);
        return CrewArray(crew, at(panel.directions, (first + step) * panel.all_directions + own),
                         panel.columns);
      };
      std::array directions{direction(0), direction(1), direction(2), direction(3)};
      std::array<Real, std::size_t{2} * kAtOnce> parts{};
      each(crew, [&](CrewIndex i) {
        LOCKSTEP_UNROLL
        for (int k = 0; k < kAtOnce; ++k) {
          parts[k] += directions[k][i] * whole[i];
          parts[kAtOnce + k] += directions[k][i] * other[i];
        }
      });
      parts = crew.sum(parts);
      LOCKSTEP_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        if (begin + k >= panel.all_directions) parts[k] = 0;
        if (begin + k < panel.neutral) continue;
        products += parts[k] * parts[kAtOnce + k];
        parts[k] *= rule.hedge;
      }
      each(crew, [&](CrewIndex i) {
        LOCKSTEP_UNROLL
        for (int k = 0; k < kAtOnce; ++k) left[i] -= parts[k] * directions[k][i];
      });
    }
    return products;
  }

  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Trade trade(Inputs<Crew>& now, CrewIndex i, Real held,
                                        Real shift) const {
    const BookCell cell = now.cells[i];
    const bool opens = now.step == 0;
    const bool stays = cell.is_halted() || (!now.is_due && cell.size > 0);
    const Real gap = cell.base + (opens ? static_cast<Real>(kFirstShare) : 1) * now.bets[i] - held;
    const Real pull = (opens ? 1 : rule.rate) * gap - shift * cell.size;
    const Real past = std::abs(pull) - (opens ? 0 : rule.rate * rule.band * cell.band);
    const Real wanted = held + std::copysign(past > 0 ? past : 0, pull);
    const Real weight = stays ? held : within(wanted, cell.low, cell.high);
    const bool is_free = !stays && past >= 0 && weight == wanted && cell.size > 0;
    return {gap, weight, within(weight - held, -cell.most_sold, cell.most_bought),
            is_free ? std::copysign(Real{1}, pull) : 0};
  }

  /// The shift at which the weights have their sum, by Newton's method within a bracket. Where the
  /// bounds leave none, it comes as near as it can.
  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Real find_shift(Crew crew, Inputs<Crew>& now,
                                            CrewArray<Crew, Real*>& held) const {
    constexpr int kMostTries = 40;
    constexpr Real kTolerance = sizeof(Real) == sizeof(float) ? 1e-4F : 1e-14F;
    constexpr Real kFarthest = 1e3F;
    Real shift = 0;
    Real low = -kFarthest;
    Real high = kFarthest;
    Real reach = rule.rate / 4;
    for (int tries = 0; tries < kMostTries; ++tries) {
      std::array<Real, 3> sums{};
      each(crew, [&](CrewIndex i) {
        const Trade own = trade(now, i, held[i], shift);
        sums = {sums[0] + own.weight, sums[1] + std::abs(own.side) * now.cells[i].size,
                sums[2] + std::abs(own.weight)};
      });
      sums = crew.sum(sums);
      const Real miss = sums[0] - panel.net;
      if (std::abs(miss) <= kTolerance * sums[2]) break;
      low = miss > 0 ? shift : low;
      high = miss > 0 ? high : shift;
      const Real newton = sums[1] > 0 ? std::abs(miss) / sums[1] : reach;
      shift += std::copysign(now.step > 0 ? std::min(newton, reach) : newton, miss);
      reach *= 2;
      if (shift <= low || shift >= high) shift = (low + high) / 2;
    }
    return shift;
  }

  /// Takes the adjoints from after a step to before its fills, and leaves the derivatives by the
  /// weights in its slopes. Returns the derivative by the weights' sum.
  template <class Crew>
  [[nodiscard]] LOCKSTEP_HD Real through_account(Crew crew, Replay<Crew>& now, Real by_gain,
                                                 CrewArray<Crew, Real*>& adjoints) const {
    const Real growth = growth_of(now.played.gain);
    std::array<Real, 2> sums{};
    each(crew, [&](CrewIndex i) {
      const BookCell cell = now.cells[i];
      const Real held = now.held(i);
      const Trade own = trade(now, i, held, now.played.shift);
      const Real by_position =
          adjoints[i] * cell.carried / growth +
          by_gain * (cell.gain_after + (held + own.filled < 0 ? cell.borrowing_after : 0));
      const Real by_fill = by_position - by_gain * ((own.filled > 0 ? cell.buying : -cell.selling) +
                                                    2 * cell.impact * own.filled);
      const Real by_weight = now.slopes[i] = own.filled == own.weight - held ? by_fill : 0;
      adjoints[i] = by_position - by_weight +
                    by_gain * (cell.gain_before + (held < 0 ? cell.borrowing_before : 0));
      if (own.side != 0) sums = {sums[0] + by_weight * cell.size, sums[1] + cell.size};
    });
    if (!panel.has_net) return 0;
    sums = crew.sum(sums);
    return sums[1] > 0 ? sums[0] / sums[1] : 0;
  }

  /// Takes the derivatives by a step's weights to its bets, its holdings and the rule.
  template <class Crew>
  LOCKSTEP_HD void through_trades(Crew crew, Replay<Crew>& now, Real by_net,
                                  CrewArray<Crew, Real*>& adjoints,
                                  std::array<Real, 2>& by_rule) const {
    const int step = now.step;
    each(crew, [&](CrewIndex i) {
      const BookCell cell = now.cells[i];
      const Real held = now.held(i);
      const Trade own = trade(now, i, held, now.played.shift);
      const Real by_weight = now.slopes[i] - by_net;
      at(slopes, step)[i.index] =
          own.side != 0 ? by_weight * (step > 0 ? rule.rate : static_cast<Real>(kFirstShare)) : 0;
      const bool keeps = own.weight == held &&
                         (cell.is_halted() || !now.is_due || (held > cell.low && held < cell.high));
      const Real by_trade = own.side != 0 && step > 0 ? by_weight : 0;
      adjoints[i] += own.side == 0 && keeps ? by_weight : by_trade * (1 - rule.rate);
      by_rule[0] += by_trade * (own.gap - own.side * rule.band * cell.band);
      by_rule[1] -= by_trade * own.side * rule.rate * cell.band;
    });
  }
};

}  // namespace lockstep
