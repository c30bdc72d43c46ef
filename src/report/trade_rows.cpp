#include "lockstep/report/trade_rows.hpp"

#include <fmt/compile.h>

#include "csv_fields.hpp"

namespace lockstep {

TradeRows::TradeRows(const Dataset& data, std::int64_t first_seed)
    : data_(data), first_seed_(first_seed) {
  for (const Symbol& symbol : data.symbols()) symbols_.push_back(csv_field(symbol.name));
}

void TradeRows::add(std::string& out, int fold, const Deal& deal) const {
  constexpr std::array kKinds{"order", "stop", "profit", "holding_limit", "close_out"};
  const auto& [time, symbol, member, trade] = deal;
  append(out, FMT_COMPILE("{},{},{},{},{},{},{},{}\n"), time_field(data_, time), fold + 1,
         symbols_[symbol], first_seed_ + member, kKinds.at(static_cast<int>(trade.kind)),
         trade.value, trade.price, trade.fee);
}

}  // namespace lockstep
