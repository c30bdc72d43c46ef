#include "lockstep/eval/accounting.hpp"

#include "lockstep/eval/one_account.hpp"
#include "lockstep/eval/separate_accounts.hpp"

namespace lockstep {

const Accounting& accounting_of(const MarketSettings& market) {
  static constexpr Accounting kSeparate{false, open_separate_accounts, validate_separate_accounts,
                                        order_for_separate_accounts, columns_of_separate_accounts};
  static constexpr Accounting kOne{true, open_one_account, validate_one_account,
                                   order_for_one_account, columns_of_one_account};
  return market.portfolio.kind().sets_weights() ? kOne : kSeparate;
}

void FoldTrader::trade(const FoldTest& test, int threads, const Record& record) {
  const MarketData& market_data = test.market_data;
  if (!accounts_)
    accounts_ = accounting_of(market_data.settings).open(market_data, test.whole, threads);
  accounts_->begin_fold(test);
  record(test, *accounts_);
  if (test.is_last()) accounts_.reset();
}

}  // namespace lockstep
