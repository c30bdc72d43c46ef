// The Accounting of one account for all symbols, which trades the mean of its members' signals.
#pragma once

#include "lockstep/eval/accounting.hpp"

namespace lockstep {

std::unique_ptr<Accounts> open_one_account(const MarketData& first, const Window& whole,
                                           int threads);
std::vector<Validated> validate_one_account(const MarketData& market_data,
                                            const SharedArray<double>& signals,
                                            std::span<const TradingSettings> variants, int threads);
OrderValues order_for_one_account(const Deployment& deployment, const Holdings& held);
std::unique_ptr<PredictionColumns> columns_of_one_account(const Deployment& deployment,
                                                          const ColumnRequest& request);

}  // namespace lockstep
