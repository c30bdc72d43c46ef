// Separate accounts in live use: the positions that `predict` shows, and the next orders.
#include <fmt/format.h>

#include "lockstep/core/error.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/separate_accounts.hpp"
#include "lockstep/model/model.hpp"

namespace lockstep {
namespace {

/// Positions that a model may have held, at some bar in the past.
constexpr std::array kExposures{0.0, -1.0, -0.5, 0.5, 1.0};
constexpr std::int64_t kFirstTail = 256;

/// One symbol's seeds, each with its own money.
struct Seeds {
  std::vector<OrderGenerator> generators;
  AccountSum sum{std::vector(generators.size(), 1 / static_cast<double>(generators.size()))};
};

class AccountColumns final : public PredictionColumns {
 public:
  AccountColumns(const Deployment& deployment, const ColumnRequest& request)
      : deployment_(deployment),
        request_(request),
        gives_orders_(output_of(deployment.members[0]) == Output::kOrders),
        generators_(deployment.generators()) {
    if (!request.position && deployment.data.prices() == Prices::kNone)
      throw InputError(deployment.data.name() +
                       ": there are no prices to trade at, so --position is required");
  }

  [[nodiscard]] std::vector<std::string> titles() const override {
    std::vector<std::string> own{"equity",     "exposure", gives_orders_ ? "action" : "signal",
                                 "order_type", "target",   "trade"};
    for (int action = 0; gives_orders_ && request_.scores && action < kActions; ++action)
      own.push_back(fmt::format("score_{}", action));
    std::vector<std::string> all;
    for (std::size_t i = 0; i < generators_.size(); ++i) {
      for (const std::string& title : own)
        all.push_back(generators_.size() > 1 ? fmt::format("{}_{}", title, i + 1) : title);
    }
    all.emplace_back("position");
    if (generators_.size() > 1) all.emplace_back("exposure");
    return all;
  }

  void begin_symbol(int symbol) override {
    seeds_ = request_.last ? catch_up(symbol) : Seeds{generators_};
  }

  void add_block(const RowBlock& block, std::span<std::vector<Field>> rows) override {
    const Tape tape = deployment_.tape_of(block);
    for (OrderGenerator& generator : seeds_.generators)
      generator.read(tape, deployment_.signal_begins(block.symbol, block.rows.begin),
                     deployment_.threads);
    for (std::int64_t row = 0; row < block.rows.size(); ++row) add_row(tape, row, rows[row]);
  }

 private:
  /// Trades some rows, and shows nothing.
  void replay(int symbol, Range rows, Seeds& seeds) const {
    const std::int64_t count = std::ssize(seeds.generators);
    for (const RowBlock& block : deployment_.blocks_of(symbol, rows)) {
      const Tape tape = deployment_.tape_of(block);
      std::vector results(count, std::vector<BarResult>(tape.size()));
      parallel_items(deployment_.threads, count, [&](std::int64_t i) {
        OrderGenerator& generator = seeds.generators[i];
        generator.read(tape, deployment_.signal_begins(symbol, block.rows.begin),
                       count > 1 ? 1 : deployment_.threads);
        for (std::int64_t row = 0; row < tape.size(); ++row) {
          generator.next_order(tape, row);
          results[i][row] = generator.trade(tape, row);
        }
      });
      for (std::int64_t row = 0; row < tape.size(); ++row) {
        for (std::int64_t i = 0; i < count; ++i) seeds.sum.add(i, results[i][row]);
        seeds.sum.close();
      }
    }
  }

  /// The seeds as they stand at a symbol's newest row. An account comes of all its trading, but
  /// soon forgets how it began: a tail of the bars will do, if it ends alike from any position. Its
  /// money does not forget, and that counts beside other seeds, or against volume.
  [[nodiscard]] Seeds catch_up(int symbol) const {
    const Range all = deployment_.traded_rows(symbol);
    const std::int64_t newest = all.end - 1;
    Seeds seeds{generators_};
    if (request_.position || all.empty()) {
      for (OrderGenerator& generator : seeds.generators)
        deployment_.read_up_to(symbol, newest, generator);
      return seeds;
    }
    const std::int64_t traded = newest - all.begin;
    const bool forgets = generators_.size() == 1 && !deployment_.market.capital;
    // The equity is rebased at the start of each episode.
    for (std::int64_t tail = traded % deployment_.terms.episode_length + kFirstTail;
         forgets && 2 * std::ssize(kExposures) * tail < traded; tail *= 4) {
      OrderGenerator start = generators_[0];
      deployment_.read_up_to(symbol, newest - tail, start);
      Seeds tries{std::vector(kExposures.size(), start)};
      for (int i = 0; OrderGenerator& one : tries.generators) {
        one.resume({.exposure = kExposures.at(i), .held = i}, traded - tail);
        ++i;
      }
      replay(symbol, {newest - tail, newest}, tries);
      if (std::ranges::all_of(tries.generators, [&](const OrderGenerator& one) {
            return one.agrees_with(tries.generators[0]);
          }))
        return {{tries.generators[0]}};
    }
    replay(symbol, {all.begin, newest}, seeds);
    return seeds;
  }

  /// Appends the fields of one row, which the seeds then trade.
  void add_row(const Tape& tape, std::int64_t row, std::vector<Field>& fields) {
    const bool is_traded =
        deployment_.traded_rows(tape.source.symbol).contains(tape.source.rows.begin + row);
    // A position that is given asks what the model would do, in the warm-up too.
    const bool is_asked = request_.position && !request_.last;
    double exposure = 0;
    double position = 0;
    for (std::size_t i = 0; OrderGenerator& generator : seeds_.generators) {
      if (request_.position) generator.resume({.exposure = *request_.position}, 0);
      OrderGenerator::NextOrder next = generator.next_order(tape, row);
      if (!is_traded && !is_asked) next = {next.account, next.output};
      const auto& [account, output, order, trade] = next;
      fields.insert(fields.end(), {account.equity, account.exposure, output,
                                   trade == 0 ? "none" : name_of(order.type),
                                   order.thirds == 0 ? account.exposure : order.target, trade});
      if (request_.scores) std::ranges::copy(generator.scores(), std::back_inserter(fields));
      exposure += seeds_.sum.share(i) * account.exposure;
      position += seeds_.sum.share(i++) * (account.exposure + trade);
    }
    if (is_traded && !request_.position) {
      for (std::size_t i = 0; OrderGenerator& generator : seeds_.generators)
        seeds_.sum.add(i++, generator.trade(tape, row));
      seeds_.sum.close();
    }
    fields.emplace_back(position);
    if (generators_.size() > 1) fields.emplace_back(exposure);
  }

  const Deployment& deployment_;
  ColumnRequest request_;
  bool gives_orders_;
  std::vector<OrderGenerator> generators_;  ///< Each seed's generator, before it has read any row.
  Seeds seeds_;                             ///< The seeds of the current symbol.
};

/// Adds the next orders of one symbol's account, which has this `equity` and holds this `value`.
void add_orders(const Deployment& deployment, std::span<const OrderGenerator> generators,
                int symbol, double value, double equity, OrderValues& orders) {
  const std::int64_t row = deployment.data.symbols()[symbol].rows.end - 1;
  const Tape tape = deployment.tape_of({{symbol, {row, row + 1}}});
  if (generators.empty()) {
    const Order order =
        permitted(tape.moves[0], SignalRule::as_exposure().order(deployment.signals[row]));
    orders[{symbol, order.type}] =
        order_size(deployment.terms.rules, tape.moves[0], order, value / equity) * equity;
  }
  for (OrderGenerator generator : generators) {
    deployment.read_up_to(symbol, row, generator);
    generator.read(tape, deployment.signal_begins(symbol, row), 1);
    generator.resume({.exposure = value / equity}, 0);
    const OrderGenerator::NextOrder next = generator.next_order(tape, 0);
    orders[{symbol, next.order.type}] +=
        next.trade * equity / static_cast<double>(generators.size());
  }
}

}  // namespace

std::unique_ptr<PredictionColumns> columns_of_separate_accounts(const Deployment& deployment,
                                                                const ColumnRequest& request) {
  return std::make_unique<AccountColumns>(deployment, request);
}

// Holdings do not tell whose the cash is, so symbols and seeds get equal shares of the equity that
// is not tied up in symbols with no bar.
OrderValues order_for_separate_accounts(const Deployment& deployment, const Holdings& held) {
  const Dataset& data = deployment.data;
  std::vector<int> funded;
  OrderValues orders;
  double free_equity = held.equity;
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    const Range rows = deployment.traded_rows(symbol);
    if (symbol == deployment.benchmark) continue;
    if (deployment.is_stale(symbol)) {
      free_equity -= std::abs(held.value(symbol));
    } else if (!rows.empty() && is_ever_eligible(data, {rows.end - 1, rows.end})) {
      funded.push_back(symbol);
    } else {
      orders[{symbol, OrderType::kMarket}] = -held.value(symbol);
    }
  }
  const std::vector<OrderGenerator> generators = deployment.generators();
  for (const int symbol : funded) {
    if (free_equity <= 0) orders[{symbol, OrderType::kMarket}] = -held.value(symbol);
    if (free_equity > 0)
      add_orders(deployment, generators, symbol, held.value(symbol),
                 free_equity / static_cast<double>(funded.size()), orders);
  }
  keep_within_exposure(deployment, held, 1, orders);
  return orders;
}

}  // namespace lockstep
