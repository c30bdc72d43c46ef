#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "lockstep/cluster/world.hpp"
#include "lockstep/core/snapshot.hpp"
#include "lockstep/core/waiting.hpp"

namespace lockstep {

/// Requests from any thread of any other rank to the root, and its replies. They go
/// apart from the collectives, so no rank waits for a third.
class Mailbox {
 public:
  /// All ranks of `world` must make their mailboxes together.
  explicit Mailbox(const World& world) : world_(world.split(0)) {}

  /// Sends a request to the root and sleeps until the reply is there, which to the watchdog is one
  /// wait of this `kind`. Meanwhile it keeps calling `between_naps`.
  Snapshot ask(
      const Snapshot& request, Waiting::Kind kind = Waiting::kRanks,
      const std::function<void()>& between_naps = [] {});

  /// Sends the root a short message that gets no reply.
  void tell(const Snapshot& message) const;
  /// Sleeps between two polls. Messages come in bursts, so the nap is shorter just after one.
  static void nap(double quiet_seconds);

  struct Request {
    int rank = 0;
    int number = 0;  ///< Tells apart the threads of one rank.
    Snapshot content;
  };
  // On the root, one thread receives and any may reply.
  /// The next request, if any has come.
  [[nodiscard]] std::optional<Request> receive() const;
  void reply(const Request& request, const Snapshot& content) const;

 private:
  /// A number that none of this rank's open requests has, however long the root holds them.
  int take_number();

  World world_;
  std::mutex mutex_;  ///< Guards the numbers.
  int numbers_ = 0;
  std::vector<int> free_numbers_;
};

}  // namespace lockstep
