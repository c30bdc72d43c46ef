#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "lockstep/study/study_plan.hpp"

namespace lockstep {

/// A study's real bars, and its surrogates, which each rank makes in memory as it needs them. Any
/// thread may ask.
class Markets {
 public:
  /// It refers to both.
  Markets(const Dataset& real, const StudyPlan& plan) : real_(real), plan_(plan) {}

  [[nodiscard]] const Dataset& real() const { return real_; }
  /// 0 is the real one. A surrogate lasts while it is held, or is the latest that was made.
  std::shared_ptr<const Dataset> get(int surrogate, int threads);
  /// The same, but only its prices are sure to be its own, which is enough to trade it.
  std::shared_ptr<const Dataset> get_prices(int surrogate, int threads);

 private:
  struct Entry {
    std::mutex making;
    std::weak_ptr<const Dataset> data;
  };

  Entry& entry_of(int surrogate);

  const Dataset& real_;
  const StudyPlan& plan_;
  std::mutex mutex_;  ///< Of the next two.
  std::map<int, Entry> entries_;
  std::shared_ptr<const Dataset> latest_;
};

}  // namespace lockstep
