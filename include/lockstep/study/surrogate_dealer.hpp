#pragma once

#include <list>
#include "lockstep/core/stopwatch.hpp"
#include "lockstep/study/capacity.hpp"
#include "lockstep/study/dealer.hpp"
#include "lockstep/study/markets.hpp"

namespace lockstep {

/// A team's own link while it trains surrogates. It takes them whole from the root, deals their
/// members to its slots, scores each once they have ended, and sends back that one line.
/// Checkpoints go to the root only where a surrogate is slow, or stops.
class SurrogateDealer final : public Link {
 public:
  SurrogateDealer(Link& root, const StudyPlan& plan, Markets& markets,
                  std::span<const Split> splits, const Capacity& capacity);

  Assignment take() override;
  bool post(std::vector<MemberReport> reports) override;
  void stop(Stop cause) override;
  /// Sends the root the checkpoints that it lacks. Call it once no slot trains any more.
  void close();

 private:
  /// What a member has left so far.
  struct Remains {
    MemberReport latest;  ///< The member's latest report that has a checkpoint.
    bool is_saved = false;
    Decisions decisions;
  };
  struct Surrogate {
    Surrogate(const StudyPlan& all, const Assignment& assignment);

    int number;
    StudyPlan plan;
    std::map<std::string, Remains> members;  ///< By the member's name.
    Dealer dealer;
    Stopwatch age;
  };
  using Surrogates = std::list<Surrogate>;

  static void deal(Surrogate& surrogate, Assignment& assignment, std::size_t size);
  /// Asks the root for one more surrogate, with the lock held. Returns whether it has opened one.
  bool fetch(std::unique_lock<std::mutex>& lock);
  static void add_unsaved(Surrogate& surrogate, std::vector<MemberReport>& reports);
  [[nodiscard]] MemberReport score(Surrogate& surrogate, int threads) const;
  std::vector<MemberReport> score(Surrogates& ended);

  Link& root_;
  const StudyPlan& plan_;
  Markets& markets_;
  std::span<const Split> splits_;
  Capacity capacity_;

  std::mutex mutex_;  ///< Guards all the fields below.
  Surrogates open_;
  std::size_t share_ = 1;
  bool root_has_more_ = true;
  bool stops_ = false;
  Stopwatch since_asked_;
};

}  // namespace lockstep
