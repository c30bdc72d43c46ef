#include "lockstep/study/markets.hpp"

#include "lockstep/features/recipes.hpp"
#include "lockstep/market/surrogate.hpp"

namespace lockstep {

Markets::Entry& Markets::entry_of(int surrogate) {
  const std::scoped_lock lock(mutex_);
  return entries_[surrogate];
}

std::shared_ptr<const Dataset> Markets::get(int surrogate, int threads) {
  if (surrogate == 0) return {std::shared_ptr<void>(), &real_};
  Entry& entry = entry_of(surrogate);
  const std::scoped_lock making(entry.making);
  if (std::shared_ptr<const Dataset> held = entry.data.lock()) return held;
  const auto made = std::make_shared<Dataset>(
      mirror_prices(real_, plan_.settings().learn.seed, surrogate,
                    plan_.settings().market.portfolio.kind().clock, threads));
  remake_features(*made, plan_.label_expression(), threads, device_);
  made->remember_results();
  const std::scoped_lock lock(mutex_);
  entry.data = (entry.is_kept ? entry.kept : latest_) = made;
  return made;
}

void Markets::keep(int surrogate) {
  const std::scoped_lock lock(mutex_);
  entries_[surrogate].is_kept = true;
}

void Markets::release(int surrogate) {
  std::shared_ptr<const Dataset> last;
  const std::scoped_lock lock(mutex_);
  entries_[surrogate].is_released = true;
  last = std::move(entries_[surrogate].kept);
}

bool Markets::is_released(int surrogate) {
  const std::scoped_lock lock(mutex_);
  return entries_[surrogate].is_released;
}

}  // namespace lockstep
