#include "lockstep/cluster/exchange_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lockstep/core/random.hpp"
#include "lockstep/core/shard.hpp"

namespace lockstep {
namespace {

/// The elements in an exchange: an odd number, so that no collective moves whole vectors alone.
constexpr std::size_t kCount = 131;
constexpr std::array kPatternNames{"all-reduce", "broadcast", "reduce", "all-gather",
                                   "reduce-scatter"};
constexpr std::array kOperationNames{"sum",     "product", "minimum",
                                     "maximum", "average", "pre-multiplied sum"};

bool reduces(Pattern pattern) {
  return pattern != Pattern::kBroadcast && pattern != Pattern::kAllGather;
}

/// Values so small that even fp8 holds every result at any rank count: in a reduction, all but two
/// ranks give an element what changes nothing.
double input_of(const Exchange& exchange, int rank, int ranks, std::size_t index) {
  const std::uint32_t dice = random_words(0, Purpose::kDoctor, rank, index)[0];
  if (!reduces(exchange.pattern)) return dice % 9;
  const bool takes_part = (index + rank) % ranks < 2;
  if (exchange.operation == Operation::kMinimum) return takes_part ? dice % 7 : 8;
  if (exchange.operation == Operation::kProduct) return takes_part ? 1 + dice % 2 : 1;
  // An average is of each rank's own share, lest a narrow type lose it.
  if (exchange.operation == Operation::kAverage) return ranks <= 4 ? dice % 3 : 1;
  return takes_part ? dice % 3 : 0;
}

double expected_of(const Exchange& exchange, int rank, int ranks, std::size_t index) {
  if (exchange.pattern == Pattern::kBroadcast)
    return input_of(exchange, exchange.root, ranks, index);
  if (exchange.pattern == Pattern::kAllGather)
    return input_of(exchange, static_cast<int>(index / exchange.count), ranks,
                    index % exchange.count);
  if (exchange.pattern == Pattern::kReduceScatter) index += rank * exchange.count;
  double result = input_of(exchange, 0, ranks, index);
  for (int other = 1; other < ranks; ++other) {
    const double term = input_of(exchange, other, ranks, index);
    const std::array by_operation{result + term,          result * term, std::min(result, term),
                                  std::max(result, term), result + term, result + term};
    result = by_operation.at(static_cast<int>(exchange.operation));
  }
  if (exchange.operation == Operation::kAverage) result /= ranks;
  return exchange.operation == Operation::kScaledSum ? kPremultiplier * result : result;
}

bool is_right(const Exchange& exchange, const ElementType& type, int ranks, double found,
              double expected) {
  if (exchange.operation != Operation::kAverage) return found == expected;
  // An integer average rounds down, and a narrow integer's sum wraps round. A float's rounds at
  // each rank.
  if (type.epsilon == 0) return found == std::floor(expected) || (type.size == 1 && ranks > 127);
  return std::abs(found - expected) <= ranks * type.epsilon * expected;
}

}  // namespace

std::vector<Exchange> all_exchanges(const Fabric& fabric, std::size_t memory, int ranks) {
  std::vector<Exchange> all;
  const std::vector<Operation> operations = fabric.operations();
  for (int pattern = 0; pattern < std::ssize(kPatternNames); ++pattern) {
    for (const Operation operation :
         std::span(operations)
             .first(reduces(static_cast<Pattern>(pattern)) ? operations.size() : 1)) {
      for (std::size_t i = 0; i < 2 * fabric.types().size(); ++i) {
        all.push_back({static_cast<Pattern>(pattern), operation, i / 2, memory, i % 2 == 1,
                       static_cast<int>(all.size() / 2 % ranks), kCount});
      }
    }
  }
  return all;
}

std::optional<std::string> check_exchanges(const World& world, Fabric& fabric,
                                           std::span<const Exchange> exchanges, bool corrupts) {
  const int rank = world.rank();
  const int ranks = world.size();
  const std::vector<ElementType> types = fabric.types();
  const auto stride = round_up<std::size_t>(kCount * ranks * sizeof(double), 256);
  std::vector<std::byte> sent(exchanges.size() * stride);
  std::vector<std::byte> received(sent.size(), std::byte{0x55});
  for (std::size_t at = 0; const Exchange& exchange : exchanges) {
    const ElementType& type = types[exchange.type];
    for (std::size_t i = 0;
         i < exchange.count * (exchange.pattern == Pattern::kReduceScatter ? ranks : 1); ++i) {
      type.store(input_of(exchange, rank, ranks, i), &sent[at + i * type.size]);
      if (exchange.in_place)
        type.store(input_of(exchange, rank, ranks, i),
                   &received[at + (exchange.input_at(rank) + i) * type.size]);
    }
    at += stride;
  }
  fabric.run(exchanges, stride, sent, received);
  if (corrupts && !exchanges.empty()) received[kCount / 2] ^= std::byte{0x10};
  for (std::size_t at = 0; const Exchange& exchange : exchanges) {
    const ElementType& type = types[exchange.type];
    const bool has_result = exchange.pattern != Pattern::kReduce || rank == exchange.root;
    for (std::size_t i = 0;
         has_result && i < exchange.count * (exchange.pattern == Pattern::kAllGather ? ranks : 1);
         ++i) {
      const double found = type.load(&received[at + (exchange.result_at(rank) + i) * type.size]);
      const double expected = expected_of(exchange, rank, ranks, i);
      if (is_right(exchange, type, ranks, found, expected)) continue;
      return fmt::format(
          "rank {} on {}: element {} is {} and should be {}, in {} of {}{}, {}in place, in {} "
          "memory",
          rank, World::host(), i, found, expected,
          kPatternNames.at(static_cast<int>(exchange.pattern)), type.name,
          reduces(exchange.pattern)
              ? fmt::format(" ({})", kOperationNames.at(static_cast<int>(exchange.operation)))
              : "",
          exchange.in_place ? "" : "not ", fabric.entries()[exchange.memory]);
    }
    at += stride;
  }
  return std::nullopt;
}

}  // namespace lockstep
