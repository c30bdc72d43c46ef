// The Accounting of an account for each symbol, whose money its members share.
#pragma once

#include "lockstep/eval/accounting.hpp"

namespace lockstep {

std::unique_ptr<Accounts> open_separate_accounts(const MarketData& first, const Window& whole,
                                                 int threads);
std::vector<Validated> validate_separate_accounts(const MarketData& market_data,
                                                  const SharedArray<double>& signals,
                                                  std::span<const TradingSettings> variants,
                                                  int threads);
OrderValues order_for_separate_accounts(const Deployment& deployment, const Holdings& held);
std::unique_ptr<PredictionColumns> columns_of_separate_accounts(const Deployment& deployment,
                                                                const ColumnRequest& request);

}  // namespace lockstep
