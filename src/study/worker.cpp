#include "lockstep/study/worker.hpp"

#include <algorithm>
#include <thread>

#include "lockstep/cluster/signals.hpp"
#include "lockstep/core/waiting.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/learn/algorithms.hpp"

namespace lockstep {
namespace {

/// Seconds between a study's reports, which also tell a rank to stop.
constexpr double kReportSeconds = 0.2;
/// Seconds between a lone model's reports. Waking a writer after each of the shortest iterations
/// would leave the GPU idle.
constexpr double kLoneReportSeconds = 0.01;
constexpr std::chrono::milliseconds kAskAgainAfter{5};

/// Calls `body` for each index on a thread of its own, the first on this one. Unlike those of
/// `parallel_items`, these threads may start others.
void side_by_side(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, body, i));
  if (count > 0) body(0);
  for (std::future<void>& other : others) other.get();
}

/// Shares `count` items among up to `threads` threads of `side_by_side`.
void share_out(int threads, std::size_t count, const std::function<void(std::size_t)>& body) {
  const std::size_t used = std::min<std::size_t>(threads, count);
  side_by_side(used, [&](std::size_t first) {
    for (std::size_t i = first; i < count; i += used) body(i);
  });
}

/// One iteration of each member. `recorded` is their work on the device, or null until it is known.
void iterate(Device& device, std::span<const std::unique_ptr<Training>> group,
             Device::Work& recorded) {
  const TraceRange range("iterate");
  if (!recorded && group[0]->learner().recordable_work()) {
    std::vector<Device::Work> works;
    for (const std::unique_ptr<Training>& member : group)
      works.push_back(member->learner().recordable_work());
    recorded = device.record(std::move(works));
  }
  for (const std::unique_ptr<Training>& member : group) member->begin_iteration();
  if (recorded) recorded();
  for (const std::unique_ptr<Training>& member : group) member->end_iteration();
}

/// Whether the data is small beside the memory, so that members and folds need not take turns.
bool finds_room(const Backend& backend, const Dataset& data) {
  constexpr std::size_t kCopies = 4;
  constexpr std::size_t kSpare = std::size_t{128} << 20;
  const std::size_t room = std::min(backend.device->free_bytes(), backend.host_limit);
  return backend.world.sum(kCopies * data.bytes() / backend.world.size() + kSpare <= room ? 0
                                                                                          : 1) == 0;
}

}  // namespace

Worker::Worker(const Backend& backend, Markets& markets, const StudyPlan& plan,
               std::span<const Split> splits)
    : backend_(backend),
      team_(backend.world),
      plan_(plan),
      splits_(splits),
      has_room_(finds_room(backend, markets.real())),
      folds_(backend, markets, plan, splits, has_room_) {
  // Memory that is kept for reuse would lie outside a limit.
  const BackendSettings& limits = plan.settings().backend;
  if (plan.size() > 1 && limits.max_gpu_memory.count == 0 && limits.max_host_memory.count == 0)
    backend.device->reuse_memory();
}

bool Worker::make(std::size_t slot, std::span<const MemberSpec> specs, Residence bars,
                  Group& group) {
  const TraceRange range("make members");
  const Backend& backend = backend_of(slot);
  group.resize(specs.size());
  bool fits = true;
  try {
    std::vector<std::shared_ptr<const FoldData>> folds;
    for (const MemberSpec& spec : specs) folds.push_back(folds_.get(spec.member, slot, bars));
    fits = std::ranges::count(folds, nullptr) == 0;
    // Where another rank failed to load, this is where this one hears of it.
    if (!fits && !plan_.settings().demands().can_stream) team_.barrier();
    share_out(team_.size() > 1 ? 1 : backend.device->threads(), fits ? specs.size() : 0,
              [&](std::size_t i) {
                group[i] = std::make_unique<Training>(backend, plan_, specs[i], folds[i]);
              });
  } catch (const OutOfRoom&) {
    // A learner that cannot stream may run out of room between collectives, where the other ranks
    // cannot hear of it and go on.

    const bool has_company = capacity_.at_once() > 1 || capacity_.folds_kept > 1;
    const bool can_stream = plan_.settings().demands().can_stream && backend.device->is_gpu() &&
                            bars == Residence::kDevice;
    if (!(can_stream || (has_company && team_.size() == 1 && !is_alone_))) throw;
    fits = false;
  }
  if (team_.sum(fits ? 0 : 1) == 0) return true;
  group.clear();
  return false;
}

/// Makes a member with the memory to itself. Where it still does not fit on some rank's GPU, all
/// try again with the bars on the host.
Worker::Group Worker::make_alone(std::size_t slot, const MemberSpec& spec) {
  Group group;
  is_alone_ = true;
  if (!make(slot, {&spec, 1}, Residence::kDevice, group)) {
    folds_.clear();
    make(slot, {&spec, 1}, Residence::kHost, group);
  }
  is_alone_ = false;
  return group;
}

Worker::Sample Worker::probe(const MemberSpec& spec, const Snapshot& checkpoint) {
  const Stopwatch waiting;
  const Device& device = *backend_.device;
  Group group = make_alone(0, spec);
  Training& training = *group.at(0);
  if (!checkpoint.empty()) {
    const Checkpoint stored = Checkpoint::from(checkpoint);
    plan_.is_study() ? training.check(stored.state) : training.resume(stored);
  }
  const Learner& learner = training.learner();
  Sample sample{{.members_that_fill = learner.members_that_fill()},
                learner.path(),
                learner.remark(),
                learner.timings(),
                device.usage(),
                device.driver_bytes()};
  if (!plan_.is_study()) lone_ = std::move(group);
  group.clear();
  const auto bars_of = [](const Split& split) {
    return static_cast<double>(split.before_test.bars());
  };
  const double growth = bars_of(std::ranges::max(splits_, {}, bars_of)) /
                        static_cast<double>(splits_[spec.member.fold].training.bars());
  const std::size_t fold_bytes = device.usage().bytes;
  sample.footprint.fold_bytes = static_cast<std::size_t>(growth * static_cast<double>(fold_bytes));
  const double member_growth = plan_.settings().demands().grows_with_rows ? growth : 1;
  sample.footprint.member_bytes = static_cast<std::size_t>(
      member_growth * static_cast<double>(sample.usage.bytes - fold_bytes));
  timings_[0].waiting_seconds += waiting.seconds();
  return sample;
}

void Worker::forget() {
  lone_.clear();
  folds_.clear();
}

void Worker::run(Link* link, const Capacity& capacity) {
  link_ = link;
  capacity_ = capacity;
  // Slots that wait for the same fold leave their threads to the one that loads it.
  folds_.set_capacity(capacity.folds_kept, capacity.slots,
                      plan_.has_surrogates() ? capacity.threads_each : backend_.device->threads());
  timings_.resize(capacity.slots);
  for (int slot = 0; slot < capacity.slots && plan_.is_study(); ++slot)
    slots_.push_back(backend_.with_stream(capacity.threads_each));
  side_by_side(capacity.slots, [this](std::size_t slot) {
    try {
      run_slot(slot);
    } catch (...) {
      stops_ = true;
      if (link_ != nullptr) link_->stop(Link::Stop::kFailure);
      throw;
    }
  });
  folds_.clear();
}

Assignment Worker::take() {
  const Waiting polling(Waiting::kNothing);
  Assignment assignment;
  while (link_ != nullptr) {
    if (is_stop_requested()) link_->stop(Link::Stop::kSignal);
    assignment = link_->take();
    if (!assignment.members.empty() || !assignment.outlook.may_get_more) break;
    std::this_thread::sleep_for(kAskAgainAfter);
  }
  return team_.size() > 1 ? Assignment::unpack(broadcast(team_, assignment.pack())) : assignment;
}

void Worker::run_slot(std::size_t slot) {
  for (Assignment assignment; !(assignment = take()).members.empty();) {
    if (!lone_.empty()) return train(slot, std::move(lone_), assignment, 0);

    const Stopwatch waiting;
    std::shared_lock beside_others(memory_);
    Group group;
    const bool fits = make(slot, assignment.members, Residence::kDevice, group);
    timings_[slot].waiting_seconds += waiting.seconds();
    if (fits) {
      folds_.forget_before(std::min(assignment.outlook.oldest_stage,
                                    plan_.stage_of(assignment.members.front().member)));
      if (capacity_.prefetches && assignment.outlook.has_next)
        folds_.prefetch(assignment.outlook.next);
      train(slot, std::move(group), assignment, 0);
      continue;
    }
    beside_others.unlock();
    const std::scoped_lock alone(memory_);
    for (std::size_t i = 0; i < assignment.members.size() && team_.sum(stops_ ? 1 : 0) == 0; ++i) {
      folds_.clear();
      train(slot, make_alone(slot, assignment.members[i]), assignment, i);
    }
  }
}

/// Sends the group's reports to the root, and returns whether the root says to stop.
bool Worker::post(Group& group, bool only_checkpoints) {
  std::vector<MemberReport> reports;
  for (const std::unique_ptr<Training>& member : group) {
    if (only_checkpoints && !member->has_checkpoint_to_report()) continue;
    std::ranges::move(member->take_reports(), std::back_inserter(reports));
  }
  if (link_ == nullptr || (only_checkpoints && reports.empty())) return false;
  return link_->post(std::move(reports));
}

/// Takes the members that are to go no further out of the group. Returns whether there were any.
bool Worker::close_finished(Group& group, bool stops, int threads) {
  const auto leaving =
      std::ranges::stable_partition(group, [stops](const std::unique_ptr<Training>& member) {
        return !stops && member->wants_iteration();
      });
  if (leaving.empty()) return false;
  driver_bytes_ = std::max<std::size_t>(driver_bytes_, backend_.device->driver_bytes());
  Group closed(std::make_move_iterator(leaving.begin()), std::make_move_iterator(leaving.end()));
  group.erase(leaving.begin(), leaving.end());
  const int together = team_.size() > 1 ? 1 : std::min(threads, static_cast<int>(closed.size()));
  share_out(together, closed.size(),
            [&](std::size_t i) { closed[i]->close(stops, threads / together); });
  if (post(closed, false)) stops_ = true;
  return true;
}

/// Trains a group, whose members are the assignment's from `first` on.
void Worker::train(std::size_t slot, Group group, const Assignment& assignment, std::size_t first) {
  const Backend& backend = backend_of(slot);
  Timings& timings = timings_[slot];
  const int threads = backend.device->threads();
  for (std::size_t i = 0; i < group.size(); ++i) {
    if (const Snapshot& stored = assignment.checkpoints[first + i]; !stored.empty())
      group[i]->resume(Checkpoint::from(stored));
    group[i]->set_limits(assignment.members[first + i].last,
                         std::max(threads / capacity_.at_once(), 2));
  }
  const Stopwatch loop;
  Device::Work recorded;
  Stopwatch since_report;
  for (bool stops = false;;) {
    if (close_finished(group, stops, threads)) recorded = nullptr;
    if (group.empty()) break;
    const Stopwatch turn;
    std::int64_t steps = 0;
    backend.collective->take_traffic();
    iterate(*backend.device, group, recorded);
    timings.learning_seconds += turn.seconds();
    if (timings.iterations == 0) timings.traffic = backend.collective->take_traffic();
    const bool is_signalled = is_stop_requested();
    for (const std::unique_ptr<Training>& member : group) {
      stops = member->log_what_is_ready(stops || stops_ || is_signalled);
      steps += member->learner().steps_per_iteration();
    }
    // Where another rank of the team has been signalled, the root hears of it here.
    if (stops && !stops_ && link_ != nullptr) link_->stop(Link::Stop::kSignal);
    const bool is_due =
        since_report.seconds() > (plan_.is_study() ? kReportSeconds : kLoneReportSeconds);
    if (post(group, !is_due)) stops_ = true;
    if (is_due) since_report = {};
    timings.add_rate(static_cast<double>(steps) / turn.seconds());
  }
  timings.loop_seconds += loop.seconds();
}

}  // namespace lockstep
