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
  /// `real` and `plan` must outlive this object.
  Markets(const Dataset& real, const StudyPlan& plan) : real_(real), plan_(plan) {}

  [[nodiscard]] const Dataset& real() const { return real_; }
  /// From now on, surrogates' features are made on this device, and stay there.
  void use_device(const Device& device) { device_ = &device; }
  /// The market with this number, where 0 is the real one. A surrogate lasts while it is held or
  /// kept, or is the latest that was made.
  std::shared_ptr<const Dataset> get(int surrogate, int threads);
  /// Keeps a surrogate in memory from when it is made until `release`.
  void keep(int surrogate);
  void release(int surrogate);
  [[nodiscard]] bool is_released(int surrogate);

 private:
  struct Entry {
    std::mutex making;
    std::weak_ptr<const Dataset> data;
    bool is_kept = false;
    bool is_released = false;
    std::shared_ptr<const Dataset> kept;
  };

  Entry& entry_of(int surrogate);

  const Dataset& real_;
  const StudyPlan& plan_;
  const Device* device_ = nullptr;
  std::mutex mutex_;  ///< Guards `entries_`, `latest_` and what they hold.
  std::map<int, Entry> entries_;
  std::shared_ptr<const Dataset> latest_;
};

}  // namespace lockstep
