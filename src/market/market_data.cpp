#include "lockstep/market/market_data.hpp"

#include <fmt/format.h>

#include <atomic>
#include <numeric>

#include "lockstep/core/error.hpp"
#include "lockstep/core/hash.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// A hash of the portfolio's files, which no bar's terms show.
std::uint64_t hash_portfolio_files(const SymbolTables& tables) {
  std::uint64_t sum = tables.hash_bounds() + tables.hash_benchmark_weights();
  for (const auto& [file, groups] : tables.groups) {
    for (const auto& [symbol, group] : groups)
      sum += hash_bytes(std::as_bytes(std::span(group)),
                        hash_bytes(std::as_bytes(std::span(symbol)), 0));
  }
  return sum;
}

}  // namespace

bool is_ever_eligible(const Dataset& data, Range rows) {
  if (rows.empty()) return false;
  const SharedArray<std::byte> eligible = data.eligible(rows);
  return eligible.empty() || std::ranges::max(eligible) != std::byte{0};
}

Terms make_terms(const MarketSettings& market, const Dataset& data, std::size_t accounts) {
  return {make_rules<double>(market, data), market.episode_length, market.delisting_loss,
          static_cast<double>(accounts)};
}

MarketData::MarketData(const Dataset& panel, const Window& bars, MarketSettings market)
    : data(panel), window(bars), settings(std::move(market)), terms(make_terms(settings, data, 0)) {
  for (const SymbolRows& part : bars.parts()) {
    const bool can_trade = is_ever_eligible(data, {part.rows.begin, part.rows.end - 1});
    if (!can_trade && !(clock() == Clock::kShared && is_ever_eligible(data, part.rows))) continue;
    parts.push_back(part);
    starts.push_back(starts.back() + part.rows.size());
    is_funded.push_back(can_trade);
    terms.accounts += can_trade ? 1 : 0;
  }
  if (parts.empty() && bars.bars() > 0) {
    throw InputError(fmt::format("{}: no symbol is in the universe{}", data.name(),
                                 data.has_time()
                                     ? fmt::format(" from {} to {}", format_time(bars.period.begin),
                                                   format_time(bars.period.end - 1))
                                     : " in one of the windows"));
  }
}

MarketData::MarketData(const Dataset& panel, const std::vector<SymbolRows>& rows,
                       MarketSettings market)
    : data(panel),
      settings(std::move(market)),
      parts(rows),
      is_funded(rows.size(), true),
      terms(make_terms(settings, data, rows.size())) {
  for (const SymbolRows& part : parts) starts.push_back(starts.back() + part.rows.size());
}

SharedArray<std::int64_t> MarketData::times(const SymbolRows& part, Range rows) const {
  if (data.has_time()) return data.aligned_times({part.symbol, rows});
  std::vector<std::int64_t> counts(rows.size());
  std::iota(counts.begin(), counts.end(), window.period.end - (part.rows.end - rows.begin));
  return counts;
}

SharedArray<std::int64_t> MarketData::result_times() const {
  const SharedArray<std::int64_t> all = union_of_times(parts.size(), [&](int i) {
    return times(parts[i],
                 {parts[i].rows.begin + (clock() == Clock::kShared ? 0 : 1), parts[i].rows.end});
  });
  return clock() == Clock::kShared ? all.slice(1, all.size() - 1) : all;
}

std::uint64_t MarketData::digest(const World& world, int threads) const {
  std::atomic<std::uint64_t> sum = 0;
  if (world.is_root()) {
    std::vector<std::int64_t> all;
    for (const SymbolRows& part : parts) {
      const Range rows{part.rows.begin + 1, part.rows.end};
      const SharedArray<std::int64_t> own = data.has_time() ? data.times(rows) : times(part, rows);
      all.insert(all.end(), own.begin(), own.end());
    }
    sum = hash_bytes(std::as_bytes(std::span(all)), 0) + hash_portfolio_files(*settings.tables);
  }
  const std::vector<RowBlock> blocks = cut_into_blocks(parts, rows_in_a_block(data));
  const Range own = shard(std::ssize(blocks), world.size(), world.rank());
  parallel_items(threads, own.size(), [&](std::int64_t i) {
    const Tape tape = read_tape_block(data, blocks[own.begin + i], settings);
    sum += tape.digest(tape.size());
  });
  return world.sum(sum);
}

}  // namespace lockstep
