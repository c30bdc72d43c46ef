// The Accounting of one account for all symbols, which trades the mean of its members' signals.
#pragma once

#include "lockstep/eval/accounting.hpp"
#include "lockstep/portfolio/cross_sections.hpp"

namespace lockstep {

std::unique_ptr<Accounts> open_one_account(const MarketData& first, const Window& whole,
                                           int threads);
std::vector<Validated> validate_one_account(const MarketData& market_data,
                                            const SharedArray<double>& signals,
                                            std::span<const TradingSettings> variants, int threads);
OrderValues order_for_one_account(const Deployment& deployment, const Holdings& held);
std::unique_ptr<PredictionColumns> columns_of_one_account(const Deployment& deployment,
                                                          const ColumnRequest& request);

/// The signals that one account trades: the mean of the members'. An allocator's are first
/// standardised at each time, so that their mean gives the mean of their targets, and count as 0
/// where validation has chosen not to trade.
SharedArray<double> signals_of_book(const CrossSections& sections,
                                    std::span<const Decisions> members);

/// The benchmark's return over cash, for each bar of one account.
std::vector<double> comparison_returns(const CrossSections& sections, int threads);

}  // namespace lockstep
