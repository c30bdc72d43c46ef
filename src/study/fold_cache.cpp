#include "lockstep/study/fold_cache.hpp"

#include <algorithm>

#include "lockstep/device/trace.hpp"
#include "lockstep/learn/algorithms.hpp"

namespace lockstep {

FoldCache::FoldCache(const Backend& backend, Markets& markets, const StudyPlan& plan,
                     std::span<const Split> splits, bool has_room)
    : backend_(backend.with_stream(backend.device->threads())),
      markets_(markets),
      plan_(plan),
      splits_(splits),
      has_room_(has_room) {}

FoldCache::Key FoldCache::key_of(const Member& member) const {
  return {plan_.stage_of(member), has_room_ ? plan_.data_of(member.trial) : member.trial,
          member.is_refit};
}

void FoldCache::set_capacity(std::size_t folds, int slots, int threads) {
  capacity_ = folds;
  while (std::ssize(slots_) < slots) slots_.push_back(backend_.with_stream(threads));
}

FoldCache::Loaded FoldCache::load(const Backend& backend, const Member& member,
                                  Residence bars) const {
  const TraceRange range("load fold");
  const TrainSettings settings = plan_.settings_for(member);
  const Algorithm& algorithm = settings.algorithm();
  const World& world = backend.world;
  const int threads = backend.device->threads();
  const Split& split = splits_[member.fold];
  const auto fold =
      std::make_shared<FoldData>(markets_.get(member.surrogate, threads), settings.features);
  fold->training = member.is_refit ? split.before_test : split.training;
  if (!member.is_refit) fold->validation = split.validation;
  fold->test = split.test;
  fold->bars = bars;
  if (settings.trades()) {
    const MarketData validation(fold->data, fold->validation, settings.market);
    if (member.surrogate == 0)
      fold->digests = {
          0, validation.digest(world, threads),
          MarketData(*fold->market, split.test, plan_.settings().market).digest(world, threads)};
    if (algorithm.output == Output::kOrders && !member.is_refit)
      fold->holdout.emplace(world, validation, settings.learn.agent.validation_stretch, threads);
    if (algorithm.learns_book && !member.is_refit) fold->book.emplace(validation, threads);
  }
  fold->prepared =
      algorithm.prepare({backend, fold->data, fold->training, settings.market, settings.learn,
                         fold->validation, bars, has_room_ && plan_.size() > 1});
  fold->digests[0] = fold->prepared->digest();
  // Other streams will read it.
  backend.device->wait();
  return fold;
}

void FoldCache::make_room() {
  while (entries_.size() >= capacity_) entries_.pop_front();
}

FoldCache::Loaded FoldCache::get(const Member& member, std::size_t slot, Residence bars) {
  std::packaged_task<Loaded()> loading;
  std::shared_future<Loaded> data;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = std::ranges::find(entries_, key_of(member), &Entry::key);
        known != entries_.end()) {
      entries_.splice(entries_.end(), entries_, known);
    } else {
      make_room();
      loading = std::packaged_task<Loaded()>(
          [&] { return load(slots_.empty() ? backend_ : slots_[slot], member, bars); });
      entries_.push_back({key_of(member), member.surrogate, loading.get_future()});
    }
    data = entries_.back().data;
  }
  if (loading.valid()) loading();
  return data.get();
}

void FoldCache::prefetch(const Member& member) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(entries_, key_of(member), &Entry::key) > 0) return;
  // A rank has one second thread for collectives, so each waits for the one before.
  const bool is_alone = backend_.world.size() == 1;
  if (prefetching_.valid() && is_alone &&
      prefetching_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return;
  prefetching_ = {};
  make_room();
  std::packaged_task<Loaded()> loading([this, member] {
    Loaded loaded;
    backend_.world.aside([&] { loaded = load(backend_, member, Residence::kDevice); });
    return loaded;
  });
  entries_.push_back({key_of(member), member.surrogate, loading.get_future()});
  prefetching_ = std::async(std::launch::async,
                            [task = std::move(loading)]() mutable { std::exchange(task, {})(); });
}

void FoldCache::forget_before(int stage) {
  const std::scoped_lock lock(mutex_);
  entries_.remove_if([&](const Entry& entry) {
    return std::get<0>(entry.key) < stage || markets_.is_released(entry.surrogate);
  });
}

void FoldCache::clear() {
  const std::scoped_lock lock(mutex_);
  prefetching_ = {};
  entries_.clear();
}

}  // namespace lockstep
