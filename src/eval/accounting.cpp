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

}  // namespace lockstep
