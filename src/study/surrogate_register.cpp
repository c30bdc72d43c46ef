#include "lockstep/study/surrogate_register.hpp"

namespace lockstep {

SurrogateRegister::SurrogateRegister(const StudyPlan& plan, SurrogateScores& stored,
                                     int schedule_length, int teams)
    : plan_(plan),
      folder_(plan.settings().out),
      stored_(stored),
      schedule_length_(schedule_length),
      teams_(teams),
      begun_(folder_.surrogate_members()),
      waiting_(plan.markets()) {
  for (int index = 0; index < plan.per_market(); ++index)
    length_ += plan.iterations_of(plan.member(index));
  progress_ = {.all = length_ * waiting_.size(), .members = plan.size()};
  if (const int most = plan.settings().stop_after; most > 0)
    progress_.all = std::min<std::int64_t>(progress_.all, most);
}

// A surrogate that --stop-after may cut short waits until it is known what those before it have
// taken.
Assignment SurrogateRegister::deal() {
  const std::scoped_lock lock(mutex_);
  if (stop_ || waiting_.empty()) return {};
  const int stop_after = plan_.settings().stop_after;
  const std::int64_t left = stop_after - spent_;
  const bool is_cut = stop_after > 0 && left < length_;
  if (is_cut && (out_ > 0 || left <= 0)) return {.outlook = {.may_get_more = out_ > 0}};
  const auto share = static_cast<int>(divide_up<std::int64_t>(waiting_.size() + out_, teams_));
  ++out_;
  spent_ += length_;
  return {.surrogate = {static_cast<int>(waiting_.begin++), is_cut ? static_cast<int>(left) : 0,
                        schedule_length_, share}};
}

Assignment SurrogateRegister::take() {
  Assignment ready;
  guarded([&] {
    stop_if_signalled();
    Assignment assignment = deal();
    for (auto [own, end] = begun_.equal_range(assignment.surrogate.number); own != end; ++own) {
      Snapshot checkpoint = read_last_checkpoint(own->second.checkpoints());
      own->second.rewind_to(checkpoint.empty() ? 0 : Checkpoint::from(checkpoint).state.iteration);
      if (checkpoint.empty()) continue;
      checkpoint.put("member", own->second.root().filename().string());
      assignment.checkpoints.push_back(std::move(checkpoint));
    }
    ready = std::move(assignment);
  });
  return ready;
}

bool SurrogateRegister::post(std::vector<MemberReport> reports) {
  for (MemberReport& report : reports) {
    const std::size_t bytes = report.checkpoint.bytes() + report.checkpoint_file.size();
    writer_.add(0, bytes, [this, own = std::move(report)] { guarded([&] { write(own); }); });
  }
  return heed_signals();
}

void SurrogateRegister::write(const MemberReport& report) {
  if (report.score) return take_back(report.member.surrogate, *report.score);
  const MemberFolder folder = plan_.folder_of(report.member);
  std::filesystem::create_directories(folder.root() / MemberFolder::kCheckpoints);
  report.write_checkpoint(folder);
}

void SurrogateRegister::take_back(int surrogate, const SurrogateScores::Score& score) {
  const bool is_whole = !score.fingerprint.empty();
  {
    const std::scoped_lock lock(mutex_);
    --out_;
    spent_ -= is_whole ? length_ - score.iterations : 0;
  }
  progress_.done += plan_.settings().stop_after > 0 ? score.iterations : length_;
  progress_.members_ended += is_whole ? plan_.per_market() : 0;
  on_progress_(progress_);
  if (is_whole) early_[surrogate] = score;
  const std::size_t before = stored_.scores.size();
  while (auto next = early_.extract(static_cast<int>(stored_.scores.size()) + 1))
    stored_.scores.push_back(next.mapped());
  if (stored_.scores.size() > before) folder_.write_surrogate_scores(stored_);
}

void SurrogateRegister::close() {
  writer_.drain();
  if (error_) std::rethrow_exception(error_);
  if (stop_ == Stop::kSignal)
    throw Interrupted("stopped by a signal, with every checkpoint in place; --resume goes on");
}

}  // namespace lockstep
