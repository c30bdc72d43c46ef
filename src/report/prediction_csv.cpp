#include "lockstep/report/prediction_csv.hpp"

#include <fmt/format.h>
#include "lockstep/core/text.hpp"

namespace lockstep {

void write_prediction_row(std::ostream& out, const std::string& time, const std::string& symbol,
                          std::span<const Field> fields) {
  std::string line = time + ',' + csv_field(symbol);
  for (const Field& field : fields)
    std::visit([&](auto value) { fmt::format_to(std::back_inserter(line), ",{}", value); }, field);
  out << line << '\n';
}

void write_orders(std::ostream& out, std::span<const LiveOrder> orders, bool are_lots) {
  out << "symbol,side,shares,order_type,limit\n";
  for (const auto& [symbol, side, shares, type, limit] : orders) {
    out << fmt::format("{},{},{},{},{}\n", csv_field(symbol), side,
                       are_lots ? fmt::format("{:.15g}", shares) : fmt::to_string(shares),
                       name_of(type), limit ? fmt::to_string(*limit) : "");
  }
}

}  // namespace lockstep
