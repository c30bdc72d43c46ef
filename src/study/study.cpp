#include "lockstep/study/study.hpp"

#include <fmt/format.h>

#include <future>
#include <set>

#include "lockstep/cluster/teams.hpp"
#include "lockstep/config/unused.hpp"
#include "lockstep/learn/algorithms.hpp"
#include "lockstep/study/agreement.hpp"
#include "lockstep/study/fold_scorer.hpp"
#include "lockstep/study/remote_link.hpp"
#include "lockstep/study/surrogate_dealer.hpp"

namespace lockstep {
namespace {

/// A rank keeps the whole data set in memory if it takes no more than one part in this many.
constexpr std::size_t kLoadedShare = 4;

Dataset open_data(const World& world, StudyPlan& plan) {
  const TrainSettings& settings = plan.settings();
  Dataset data(settings.data, missing_values_for(settings.algorithm().output));
  check_ranks_agree(world, settings, data);
  std::vector<std::string> warnings;
  plan.bind(data, host_threads(world, settings.backend), warnings);
  check_files_agree(world, settings.market);
  if (world.is_root()) warn(warnings);
  return data;
}

bool is_small(const World& world, const Dataset& data, const TrainSettings& settings) {
  return kLoadedShare * data.bytes() <= host_limit(world, settings.backend);
}

World team_of_size(const World& world, const TrainSettings& settings) {
  const int size = settings.team_size;
  if (size > world.size())
    throw InputError(fmt::format("--team-size {} is more than the job's {} rank{}", size,
                                 world.size(), world.size() > 1 ? "s" : ""));
  if (const int implied = settings.distribute == "lanes" ? world.size() : 1;
      settings.distribute != "auto" && size != implied)
    throw InputError(
        fmt::format("--distribute {} means teams of {}, and --team-size is {}; give one of the two",
                    settings.distribute, implied, size));
  return size == world.size()
             ? world
             : world.split(form_teams(world.all_gather(World::host()), size)[world.rank()]);
}

/// Chooses the ranks that share a member. Whole members need no all-reduce, but a rank must hold a
/// whole fold, and there must be enough.
World choose_team(const World& world, const Dataset& data, const StudyPlan& plan) {
  const TrainSettings& settings = plan.settings();
  if (settings.team_size > 0) return team_of_size(world, settings);
  if (world.size() == 1 || settings.distribute == "lanes") return world;
  const std::size_t gpu_limit = settings.backend.max_gpu_memory.count;
  const bool suits = plan.size() >= world.size() && is_small(world, data, settings) &&
                     (gpu_limit == 0 || data.bytes() <= gpu_limit);
  bool lacks_lanes = false;
  for (int trial = 0; trial < plan.trial_count() && plan.size() > 1; ++trial) {
    const int lanes = plan.settings_for({0, trial}).demands().lanes;
    lacks_lanes = lacks_lanes || (lanes > 0 && lanes < world.size());
  }
  const bool deals =
      world.sum(suits ? 0 : 1) == 0 || lacks_lanes || settings.distribute == "members";
  return deals ? world.split(world.rank()) : world;
}

std::vector<Split> split_for(const World& world, const Dataset& data, StudyPlan& plan) {
  std::vector<Split> splits =
      split_dataset(world, data, split_settings(plan.settings(), data), plan.minimum());
  plan.set_folds(static_cast<int>(splits.size()));
  for (Split& split : splits) {
    for (Window* window : {&split.training, &split.validation, &split.test, &split.before_test}) {
      if (plan.settings().trades())
        set_benchmark_apart(*window, data, plan.settings().market.benchmark, window == &split.test);
    }
  }
  return splits;
}

}  // namespace

Study::Study(const World& world, TrainSettings settings, std::optional<Manifest> stored)
    : world_(world),
      plan_(std::move(settings)),
      stored_(std::move(stored)),
      data_(open_data(world, plan_)),
      splits_(split_for(world, data_, plan_)),
      team_(choose_team(world, data_, plan_)),
      backend_(open_beside_loading()),
      needs_(estimate_host_needs(backend_, data_, plan_, splits_)) {
  check_room_for_surrogates(backend_, data_, plan_.settings());
  make_worker();
}

Study::Study(Study& real, Range surrogates, int stop_after)
    : world_(real.world_),
      plan_(real.plan_.on_surrogates(surrogates, stop_after)),

      data_(real.data_),
      splits_(real.splits_),
      team_(choose_team(world_, data_, plan_)),
      backend_(open_beside_loading()),
      needs_(estimate_host_needs(backend_, data_, plan_, splits_)) {
  real.worker_.reset();
  if (teams_ == real.teams_) sample_ = real.sample_;
  make_worker();
}

void Study::in_team(const std::function<void()>& work) const {
  world_.in_team(team_, work);
  world_.barrier();
}

void Study::make_worker() {
  keep_to_host_limit(backend_, data_, plan_.settings(), needs_);
  in_team([&] { worker_ = std::make_unique<Worker>(backend_, markets_, plan_, splits_); });
}

/// Opens the backend, and reads a study's data meanwhile, since a GPU takes a while to start.
Backend Study::open_beside_loading() {
  const TrainSettings& settings = plan_.settings();
  std::future<void> loading;
  const int threads = host_threads(world_, settings.backend);
  if (plan_.size() > 1 && team_.size() == 1 && !settings.dry_run &&
      is_small(world_, data_, settings)) {
    loading = std::async(std::launch::async, [&] { data_.load(threads); });
  } else if (team_.is_root() && !settings.dry_run && needs_prices_loaded(settings, data_)) {
    loading = std::async(std::launch::async, [&] { data_.load_prices(threads); });
  }
  // Only networks have lanes, and the other learners have the same bits on any processor.
  Backend backend = open_backend(world_, team_, settings.backend, settings.demands().lanes == 0);
  if (loading.valid()) loading.get();
  return backend;
}

Worker::Sample Study::largest_member() {
  Worker::Sample most;
  in_team([&] { most = probe_largest(); });
  return most;
}

Worker::Sample Study::probe_largest() {
  Worker::Sample most;
  for (int trial = 0; trial < plan_.trial_count(); ++trial) {
    const Member member{plan_.folds() - 1, trial, 0, plan_.settings().refit};
    const Worker::Sample own = worker_->probe({member, 1, 0, 1}, {});
    if (own.usage.bytes > most.usage.bytes) most = own;
    worker_->forget();
  }
  return most;
}

// A lone model's checkpoints have the hashes of its rows, so it need not read all the data again.
Manifest Study::make_manifest() {
  const TrainSettings& settings = plan_.settings();
  const std::uint64_t hash =
      plan_.is_study()
          ? world_.sum(data_.hash(world_.size(), world_.rank(), backend_.device->threads()))
          : data_.checksum();
  Manifest manifest{stored_values(settings), fmt::format("{:016x}", hash),
                    stored_ ? stored_->schedule_length : settings.iterations,
                    stored_ && (stored_->is_reported || stored_->data_hash.empty())};
  if (plan_.is_study() && stored_ && !stored_->data_hash.empty() &&
      stored_->data_hash != manifest.data_hash) {
    throw InputError(fmt::format(
        "--resume cannot change the data: the rows of {} are not those that {} began with",
        data_.name(), settings.out));
  }
  for (int surrogate = 0; surrogate <= settings.surrogates && world_.is_root(); ++surrogate) {
    for (int index = 0; index < plan_.size(); ++index)
      manifest.members.emplace_back(plan_.member(index)).surrogate = surrogate;
  }
  return manifest;
}

// Probes the other trials, so that what cannot be trained is refused now, and there is room for the
// largest.
void Study::probe_others(const Member& probed) {
  const BackendSettings& limits = plan_.settings().backend;
  if (limits.max_gpu_memory.count > 0 || limits.max_host_memory.count > 0) {
    worker_->forget();
    sample_.footprint = probe_largest().footprint;
    return;
  }
  std::set tried{plan_.shape_of(probed.trial)};
  for (int trial = 0; trial < plan_.trial_count(); ++trial) {
    if (!tried.insert(plan_.shape_of(trial)).second) continue;
    const Footprint own = worker_->probe({{probed.fold, trial}, 1, 0, 1}, {}).footprint;
    sample_.footprint.member_bytes = std::max(sample_.footprint.member_bytes, own.member_bytes);
  }
}

void Study::prepare() {
  Manifest manifest = make_manifest();
  Assignment first;
  if (starts_again_) {
    stored_.reset();
    manifest.is_reported = false;
    manifest.schedule_length = plan_.settings().iterations;
  }
  if (world_.is_root()) {
    coordinator_ = std::make_unique<Coordinator>(plan_, std::move(manifest), stored_.has_value(),
                                                 stored_ && !stored_->data_hash.empty(),
                                                 backend_.device->threads());
    first = coordinator_->probe();
  }
  first = Assignment::unpack(broadcast(world_, first.pack()));
  const auto waiting = static_cast<int>(world_.sum(coordinator_ ? coordinator_->waiting() : 0));
  in_team([&] {
    sample_ = worker_->probe(first.members.at(0), first.checkpoints.at(0));
    if (waiting > 0 && plan_.size() > 1) probe_others(first.members[0].member);
  });
  world_.require_agreement("their kernels", sample_.path);
  plan_for(waiting);
}

void Study::plan_for(int members) {
  in_team([&] {
    capacity_ = plan_capacity(backend_, data_, plan_, needs_, sample_.footprint,
                              divide_up(members, teams_), worker_->has_room());
  });
  // The next member may well go to another team.
  if (teams_ > 1) capacity_.prefetches = false;
}

bool Study::scores_for_root() const {
  const bool can = plan_.size() > 1 && team_.is_root() && !world_.is_root();
  std::array last{can ? static_cast<double>(world_.rank()) : 0};
  world_.maximum(last);
  return can && (!FoldScorer::needs_all_folds(plan_) || world_.rank() == last[0]);
}

void Study::run(StudyListener* listener, const ScoreForRoot& score) {
  const bool scores = scores_for_root();
  scorers_ = static_cast<int>(world_.sum(scores ? 1 : 0));
  const auto takers = static_cast<int>(world_.sum(team_.is_root() ? capacity_.slots : 0));
  std::array smallest_group{-static_cast<double>(capacity_.group)};
  world_.maximum(smallest_group);
  // Whatever is thrown, no thread may outlive the listener.
  const std::shared_ptr<void> threads_end(nullptr, [this](void*) {
    if (coordinator_) coordinator_->abandon();
  });
  if (world_.is_root())
    coordinator_->open(*listener, takers, static_cast<int>(-smallest_group[0]), scorers_ > 0);
  train(coordinator_.get(), scores ? &score : nullptr);
}

// The real bars show what a member takes, with no surrogate to be made.
void Study::run_surrogates(RootLink* root, const std::function<void()>& on_start) {
  in_team([&] {
    if (!sample_.path.empty()) return;
    sample_ = worker_->probe({{}, 1, 0, 1}, {});
    probe_others({});
    worker_->forget();
  });
  if (const std::size_t bytes = surrogate_bytes_on(backend_, data_, plan_.settings()); bytes > 0) {
    markets_.use_device(*backend_.device);
    sample_.footprint.fold_bytes += bytes;
    needs_.fold -= data_.bytes() - data_.price_bytes();
  }
  plan_for(plan_.size());
  on_start();
  train(root, nullptr);
}

void Study::train(RootLink* root, const ScoreForRoot* score) {
  world_.barrier();
  if (!deals_members()) {
    work_for(root);
    world_.barrier();
  }
  if (world_.size() == 1) return root->close();
  // A lone model is the root's team's.
  const bool works =
      deals_members() && (plan_.is_study() || team_.sum(world_.is_root() ? 1 : 0) > 0);
  Mailbox mailbox(world_);
  if (world_.is_root()) {
    // Even after an error it waits for the other ranks, which have been told to stop.
    LinkServer server(mailbox, world_.size(), *root, coordinator_.get());
    if (works) work_for(root);
    server.wait();
    root->close();
  } else {
    RemoteLink link(mailbox);
    std::future<void> scoring;
    try {
      if (score != nullptr)
        scoring = std::async(std::launch::async, [&] { link.score_folds(*score); });
      if (works) work_for(team_.is_root() ? &link : nullptr);
    } catch (...) {
      link.leave();
      throw;
    }
    link.leave();
    if (scoring.valid()) scoring.get();
  }
  // Where another rank has failed, this is where the root hears why.
  world_.barrier();
}

/// Trains members for the root. `root` is null where another rank speaks for this one's team.
void Study::work_for(Link* root) {
  world_.in_team(team_, [&] {
    if (root == nullptr || !plan_.has_surrogates()) return worker_->run(root, capacity_);
    SurrogateDealer dealer(*root, plan_, markets_, splits_, capacity_);
    worker_->run(&dealer, capacity_);
    dealer.close();
  });
}

}  // namespace lockstep
