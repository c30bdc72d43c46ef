#include "lockstep/study/member_queue.hpp"

namespace lockstep {
namespace {

/// The next member may be larger than this one.
constexpr std::size_t kRoomForNext = 3;

}  // namespace

MemberQueue::MemberQueue(const Backend& backend, const Dataset& data, const StudyPlan& plan,
                         const TrainSettings& settings)
    : backend_(backend),
      data_(data),
      plan_(plan),
      settings_(settings),
      splits_(split_dataset(backend.world, data, settings.split, plan.minimum())),
      waiting_seconds_(age_.seconds()) {
  // Memory that is kept for reuse would lie outside a limit.
  if (plan.size() > 1 && settings.backend.max_gpu_memory.count == 0) backend.device->reuse_memory();
}

MemberQueue::Loaded MemberQueue::load(int index) {
  const StudyPlan::Member member = plan_.member(index);
  const Split& split = splits_.at(member.fold);
  if (std::exchange(fold_, member.fold) != member.fold && settings_.trades()) {
    test_ = std::make_shared<Holdout>(backend_, data_, split.test, settings_.market);
    test_digest_ = test_->digest();
  }
  const RunFolder run(settings_.out);
  return {test_, std::make_unique<Training>(MemberSpec{
                     backend_, data_, split, plan_.settings_for(member), stored_values(settings_),
                     test_digest_,
                     plan_.is_study() ? run.member(member.fold, member.trial, member.seed) : run})};
}

MemberQueue::Loaded MemberQueue::next() {
  const Stopwatch waiting;
  Loaded loaded = coming_.valid() ? coming_.get() : load(next_);
  // Where the loading failed on another rank, this is where this one hears of it.
  backend_.world.barrier();
  waiting_seconds_ += waiting.seconds();
  if (++next_ < plan_.size()) prefetch();
  return loaded;
}

void MemberQueue::prefetch() {
  Device& device = *backend_.device;
  const bool can =
      settings_.prefetch && device.free_bytes() > kRoomForNext * device.usage().bytes &&
      settings_.backend.max_gpu_memory.count == 0 && settings_.backend.max_host_memory.count == 0;
  if (backend_.world.sum(can ? 0 : 1) > 0) return;
  coming_ = std::async(std::launch::async, [this, &device, index = next_] {
    Loaded loaded;
    backend_.world.aside([&] { device.aside([&] { loaded = load(index); }); });
    return loaded;
  });
}

}  // namespace lockstep
