#include "lockstep/study/capacity.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>

#include "lockstep/eval/simulation.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/learn/algorithms.hpp"

namespace lockstep {
namespace {

/// A run whose buffers come to less than this counts them as the program's own, as its code is.
constexpr std::size_t kAllowance = std::size_t{32} << 20;
/// The ledger's blocks and their text take this many bytes a bar, up to kMostBlockBars bars.
constexpr std::size_t kBlockBytesOfABar = 1400;
constexpr std::size_t kMostBlockBars = 1 << 15;
/// Bytes of host memory for a member's models, reports and blocks of bars.
constexpr std::size_t kHostBytesOfAMember = std::size_t{16} << 20;

/// Slots for members that share their launches. While one group waits for the host, or plays on a
/// few multiprocessors, others learn.
constexpr int kSharingSlots = 3;
/// A launch of several rounds of blocks loses less to its last, uneven round.
constexpr int kFillsInAGroup = 3;
/// Slots for members that each make many short launches. More threads only wait for the driver.
constexpr int kLoneSlots = 8;

/// How many members a rank would train at once, if memory allowed.
int wanted_at_once(const Backend& backend, const StudyPlan& plan, const Footprint& footprint) {
  const TrainSettings& settings = plan.settings();
  if (settings.at_once > 0) return settings.at_once;
  const Device& device = *backend.device;
  // One member learns while the other's all-reduce is under way.
  if (backend.world.size() > 1)
    return device.is_gpu() && settings.demands().shares_launches ? 2 : 1;
  if (!device.is_gpu()) return device.threads();
  // Most of a surrogate's work is the host's.
  if (!settings.demands().shares_launches)
    return plan.has_surrogates() ? device.threads() : std::min(kLoneSlots, device.threads());
  const int fill = footprint.members_that_fill;
  return kSharingSlots * (fill > 1 ? kFillsInAGroup * fill : 1);
}

/// Bytes of host memory to score the tests, which have `tests` bars in all.
std::size_t scoring_bytes(const Dataset& data, const TrainSettings& settings, std::size_t tests,
                          std::size_t folds) {
  std::size_t bytes = tests * (80 + 8 * settings.seeds);
  if (settings.trades()) bytes += kBlockBytesOfABar * std::min(tests, kMostBlockBars);
  // Signals, outcomes and their timeline.
  if (settings.trades() && settings.algorithm().gives_predictions()) bytes += 48 * tests / folds;
  return bytes +
         (!data.is_loaded() && needs_prices_loaded(settings, data) ? data.price_bytes() : 0);
}

}  // namespace

bool needs_prices_loaded(const TrainSettings& settings, const Dataset& data) {
  return settings.trades() &&
         (settings.market.portfolio.kind().clock == Clock::kShared ||
          (has_many_symbols(data) && settings.backend.max_host_memory.count == 0));
}

HostNeeds estimate_host_needs(const Backend& backend, const Dataset& data, const StudyPlan& plan,
                              std::span<const Split> splits) {
  const TrainSettings& settings = plan.settings();
  const World& team = backend.world;
  const std::size_t threads = backend.device->threads();
  std::size_t training = 0;
  std::size_t validation = 0;
  std::size_t tests = 0;
  for (const Split& split : splits) {
    training = std::max<std::size_t>(training,
                                     (settings.refit ? split.before_test : split.training).bars());
    validation = std::max<std::size_t>(validation, split.validation.bars());
    tests += split.test.bars();
  }
  Workload work{training, validation, data.feature_count(), static_cast<std::size_t>(team.size()),
                team.is_root()};
  work.read_bytes = data.is_loaded() ? 0 : work.row_bytes();
  // Each thread has a block of rows in hand, twice.
  work.in_hand_bytes =
      2 * work.row_bytes() *
      std::min<std::size_t>(training / work.ranks, threads * rows_in_a_block(data));
  HostNeeds needs{settings.algorithm().memory(settings.learn, work)};
  if (team.is_root()) needs.scoring = scoring_bytes(data, settings, tests, splits.size());
  // Trading predictions on validation takes their signals, and on a shared clock also outcomes and
  // a timeline.
  if (settings.algorithm().gives_predictions())
    needs.member +=
        (settings.market.portfolio.kind().clock == Clock::kShared ? 40 : 12) * validation;
  // Each slot may have a surrogate of its own.
  if (plan.has_surrogates()) needs.fold += data.bytes();
  return needs;
}

void check_room_for_surrogates(const Backend& backend, const Dataset& data,
                               const TrainSettings& settings) {
  const std::size_t least = 3 * data.bytes();
  if (settings.surrogates == 0 || least <= backend.host_limit) return;
  throw OutOfRoom(
      fmt::format("--surrogates needs {} of host memory on each rank for copies of this data, and "
                  "a rank has {}",
                  bytes_text(least), bytes_text(backend.host_limit)));
}

// Beside the features, there are the series that they are made from, or later a sample to sort.
std::size_t surrogate_bytes_on(const Backend& backend, const Dataset& data,
                               const TrainSettings& settings) {
  const std::size_t bytes = 2 * (data.bytes() - data.price_bytes());
  const bool suits = backend.device->is_gpu() && backend.world.size() == 1 &&
                     settings.algorithm().gives_predictions() &&
                     !settings.algorithm().learns_book &&
                     settings.backend.max_gpu_memory.count == 0 &&
                     4 * bytes <= backend.device->free_bytes() && can_remake_on_device(data);
  return suits ? bytes : 0;
}

void keep_to_host_limit(Backend& backend, const Dataset& data, const TrainSettings& settings,
                        const HostNeeds& needs) {
  const std::size_t limit = settings.backend.max_host_memory.count;
  const std::size_t all =
      needs.fold + needs.member + needs.scoring + (data.is_loaded() ? data.bytes() : 0);
  if (limit == 0 || all <= kAllowance) return;
  const bool is_gpu = backend.device->is_gpu();
  const bool may_stream =
      settings.backend.max_gpu_memory.count > 0 && settings.demands().can_stream;
  const std::size_t least = all + (!is_gpu || may_stream ? needs.least_on_device : 0);
  if (least > limit) {
    throw OutOfRoom(
        fmt::format("the run does not fit in --max-host-memory {}: for this data it needs {}M, and "
                    "with its models perhaps more",
                    bytes_text(limit), (least + kHostBytesOfAMember) >> 20));
  }
  backend.host_limit = limit - all;
  // Otherwise the allocator keeps large blocks that are freed, for each thread.
  ::mallopt(M_MMAP_THRESHOLD, 128 << 10);
  if (!is_gpu) backend.device->set_limit(backend.host_limit);
}

Capacity plan_capacity(const Backend& backend, const Dataset& data, const StudyPlan& plan,
                       const HostNeeds& needs, const Footprint& footprint, int members,
                       bool has_room) {
  const TrainSettings& settings = plan.settings();
  const Device& device = *backend.device;
  int kinds = 1;
  for (int trial = 0; trial < plan.trial_count(); ++trial)
    kinds = std::max(kinds, plan.data_of(trial) + 1);
  const int all_folds = plan.stages() * (kinds + (settings.refit ? 1 : 0));
  // Half is left for trials that are larger than the one that was tried.
  const std::size_t device_room = device.free_bytes() / 2;
  const std::size_t host_room =
      (backend.host_limit - std::min(backend.host_limit, data.is_loaded() ? data.bytes() : 0)) / 2;
  const auto fits = [&](std::size_t count) {
    const std::size_t folds = std::min<std::size_t>(count + 1, all_folds);
    const std::size_t on_device = count * footprint.member_bytes + folds * footprint.fold_bytes;
    // A checkpoint is a copy of most of a member.
    const std::size_t on_host =
        count * (needs.member + footprint.member_bytes + kHostBytesOfAMember) + folds * needs.fold;
    return has_room && on_device <= device_room &&
           on_host + (device.is_gpu() ? 0 : on_device) <= host_room;
  };
  int at_once = std::clamp(members, 1, wanted_at_once(backend, plan, footprint));
  while (at_once > 0 && !fits(at_once)) --at_once;
  std::array least{-static_cast<double>(settings.prefetch ? at_once : 0),
                   -static_cast<double>(at_once)};
  backend.world.maximum(least);
  at_once = static_cast<int>(-least[1]);

  Capacity capacity{.folds_kept = at_once + 1, .prefetches = least[0] < 0};
  at_once = std::max(at_once, 1);
  const bool shares_launches = device.is_gpu() && settings.demands().shares_launches;
  // Ranks that share a model must take its collectives in one order, and so have one thread.
  if (backend.world.size() == 1)
    capacity.slots = shares_launches
                         ? std::min(divide_up(at_once, footprint.members_that_fill), kSharingSlots)
                         : at_once;
  capacity.group = divide_up(at_once, capacity.slots);
  if (capacity.at_once() > at_once && at_once < members) --capacity.group;
  capacity.threads_each =
      shares_launches ? device.threads() : std::max(device.threads() / capacity.slots, 1);
  return capacity;
}

}  // namespace lockstep
