#include "lockstep/eval/accounts.hpp"

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/thresholds.hpp"

namespace lockstep {
namespace {

Decisions read_truth(const Venue& venue, int threads) {
  if (!venue.data.has_expected_returns()) return {};
  std::vector<double> all;
  all.reserve(venue.starts.back());
  for (const SymbolRows& part : venue.parts)
    std::ranges::copy(venue.data.expected_returns(part.rows), std::back_inserter(all));
  Decisions truth{{}, std::move(all)};
  if (!venue.has_one_account())
    truth.rule = choose_rule(venue, truth.signals, {}, true, threads).rule;
  return truth;
}

Book at_market(Book book) {
  book.order = [own = std::move(book.order)](std::int64_t position, std::int64_t bar,
                                             const Account<double>& account) {
    Order order = own(position, bar, account);
    order.type = OrderType::kMarket;
    return order;
  };
  return book;
}

/// Two bars of one account, as one.
BarResult followed_by(const BarResult& first, const BarResult& second) {
  return {first.growth * second.growth,
          first.costs + first.growth * second.costs,
          second.exposure,
          first.turnover + first.growth * second.turnover,
          first.fills + second.fills,
          first.round_trips + second.round_trips,
          first.unfilled + second.unfilled};
}

}  // namespace

Accounts::Accounts(const Venue& venue, std::span<const Decisions> members,
                   const CrossSections* sections, int threads)
    : venue_(venue),
      members_(members),
      threads_(threads),
      truth_(read_truth(venue, threads)),
      simulation_(venue, open_books(), threads) {
  if (venue.has_one_account()) {
    wholes_.push_back(simulation_.whole({0, 1}));
    open_portfolios(*sections);
  } else {
    open_groups();
  }
  if (!venue.market.benchmark.empty()) trade_benchmark();
}

/// The books lie variant after variant. Those of the model's orders have one for each member.
Range Accounts::books_of(int variant) const {
  const auto count = [&](int one) -> std::int64_t {
    if (one == kReference) return truth_.empty() ? 0 : 1;
    if (one == kMarketOrders && (members_[0].orders.empty() || venue_.terms.rules.closes_only))
      return 0;
    return one == kBuyAndHold ? 1 : std::ssize(members_);
  };
  std::int64_t first = 0;
  for (int before = 0; before < variant; ++before) first += count(before);
  return {first, first + count(variant)};
}

std::vector<Book> Accounts::open_books() {
  std::vector<Book> books;
  const auto add_members = [&](double costs, int delay) {
    for (const Decisions& member : members_)
      books.push_back(following(member, venue_.terms.at_costs(costs), delay));
  };
  if (!venue_.has_one_account()) add_members(1, 0);
  for (Book& book : books) book.keeps_trades = true;
  books.push_back(buy_and_hold(venue_.terms));
  if (venue_.has_one_account()) return books;
  add_members(0, 0);
  add_members(2, 0);
  add_members(1, 1);
  for (const Decisions& member : members_.first(books_of(kMarketOrders).size()))
    books.push_back(at_market(following(member, venue_.terms)));
  if (!truth_.empty()) books.push_back(following(truth_, venue_.terms));
  return books;
}

void Accounts::open_groups() {
  for (int variant = 0; variant < kVariants; ++variant)
    wholes_.push_back(simulation_.whole(books_of(variant)));
  for (std::int64_t member = 0; member < std::ssize(members_) && members_.size() > 1; ++member)
    wholes_.push_back(simulation_.whole({member, member + 1}));
  for (std::int64_t part = 0; part < std::ssize(venue_.parts) && venue_.data.symbols().size() > 1;
       ++part) {
    by_part_.push_back({Simulation::one_part(books_of(kModel), part),
                        Simulation::one_part(books_of(kBuyAndHold), part)});
  }
}

void Accounts::open_portfolios(const CrossSections& sections) {
  const Terms& terms = venue_.terms;
  const std::array<Portfolio::Follower, 3> variants{
      {{terms.at_costs(0)}, {terms.at_costs(2)}, {terms, 1}}};
  portfolios_.emplace_back(sections, mean_signals(members_), venue_.market, terms, true, variants);
  // An expected return is no weight.
  if (venue_.market.portfolio.kind == "weights") truth_ = {};
  if (!truth_.empty()) portfolios_.emplace_back(sections, truth_.signals, venue_.market, terms);
  for (std::size_t i = 0; i < members_.size() && members_.size() > 1; ++i)
    portfolios_.emplace_back(sections, members_[i].signals, venue_.market, terms);
}

void Accounts::trade_benchmark() {
  Venue alone(venue_.data, std::vector{venue_.window.benchmark}, venue_.market);
  alone.window = venue_.window;
  alone.market.capital.reset();
  alone.terms.ignores_universe = true;
  Simulation simulation(alone, {buy_and_hold(alone.terms)}, 1);
  for (Simulation::Group group = simulation.whole({0, 1}); simulation.advance();) {
    for (std::size_t i = 0; const BarResult& bar : simulation.results(group))
      benchmark_.emplace_back(simulation.times()[i++], bar);
  }
}

// Its bars between two of the model's times count at the later one.
void Accounts::add_benchmark(AccountsBlock& block) {
  for (std::size_t place = 0; place < block.times.size(); ++place) {
    BarResult& sum = block.whole[kBuyAndHold][place] = {.exposure = benchmark_exposure_};
    for (; !benchmark_.empty() && benchmark_.front().first <= block.times[place];
         benchmark_.pop_front())
      sum = followed_by(sum, benchmark_.front().second);
    benchmark_exposure_ = benchmark_.empty() ? 0 : sum.exposure;
  }
}

void Accounts::add_separate(AccountsBlock& block) {
  block.by_member.resize(wholes_.size() - kVariants);
  parallel_items(threads_, std::ssize(wholes_), [&](std::int64_t i) {
    if (wholes_[i].books.empty()) return;
    (i < kVariants ? block.whole.at(i) : block.by_member[i - kVariants]) =
        simulation_.results(wholes_[i]);
  });
  block.deals = simulation_.deals();
  block.by_symbol.resize(by_part_.size());
  parallel_items(threads_, std::ssize(by_part_), [&](std::int64_t part) {
    AccountsBlock::Symbol own{venue_.parts[part].symbol};
    for (int place = 0; place < std::ssize(block.times); ++place) {
      if (!simulation_.has_bar(part, place)) continue;
      own.places.push_back(place);
      own.results.push_back({simulation_.result(by_part_[part][0], place),
                             simulation_.result(by_part_[part][1], place)});
    }
    block.by_symbol[part] = std::move(own);
  });
}

void Accounts::add_portfolios(AccountsBlock& block) {
  std::vector<Portfolio::Block> traded(portfolios_.size());
  parallel_items(threads_, std::ssize(traded) + 1, [&](std::int64_t i) {
    if (i < std::ssize(traded)) traded[i] = portfolios_[i].advance(simulation_);
    if (i == std::ssize(traded)) block.whole[kBuyAndHold] = simulation_.results(wholes_[0]);
  });
  for (std::size_t i = 0; const Variant variant : {kModel, kZeroCosts, kDoubleCosts, kOneBarLate})
    block.whole.at(variant) = std::move(traded[0].results[i++]);
  for (std::size_t i = 1; i < traded.size(); ++i) {
    (i == 1 && !truth_.empty() ? block.whole[kReference] : block.by_member.emplace_back()) =
        std::move(traded[i].results[0]);
  }
  block.deals = std::move(traded[0].deals);
  block.sides = std::move(traded[0].sides);
  block.targets = std::move(traded[0].targets);
  block.rebalances = std::ssize(traded[0].rebalances);
}

std::optional<AccountsBlock> Accounts::advance() {
  if (!simulation_.advance()) return std::nullopt;
  AccountsBlock block{simulation_.times()};
  portfolios_.empty() ? add_separate(block) : add_portfolios(block);
  if (!venue_.market.benchmark.empty()) add_benchmark(block);
  return block;
}

}  // namespace lockstep
