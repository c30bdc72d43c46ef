#include "lockstep/study/link.hpp"

#include <nlohmann/json.hpp>

#include "lockstep/cluster/signals.hpp"

namespace lockstep {

TrainSettings MemberSpec::settings(const StudyPlan& plan) const {
  TrainSettings own = plan.settings_for(member);
  own.iterations = iterations;
  if (!choices.empty()) assign_all(table_for(setting_table(own), own.algo), choices);
  return own;
}

Snapshot Assignment::pack() const {
  Snapshot message;
  Json specs = Json::array();
  for (const auto& [member, iterations, last, schedule_length, choices] : members)
    specs.push_back({member.fold, member.trial, member.seed, member.is_refit, member.surrogate,
                     iterations, last, schedule_length, choices});
  message.put("members", json_text(specs, -1));
  message.put("outlook", std::array{outlook});
  message.put("surrogate", std::array{surrogate});
  message.put("checkpoints", std::array{checkpoints.size()});
  for (std::size_t i = 0; i < checkpoints.size(); ++i)
    message.put_folder(std::to_string(i), checkpoints[i]);
  return message;
}

Assignment Assignment::unpack(const Snapshot& message) {
  Assignment assignment{.outlook = message.one<Outlook>("outlook"),
                        .surrogate = message.one<Surrogate>("surrogate")};
  for (const Json& spec : Json::parse(message.text("members")))
    assignment.members.push_back(
        {{spec[0], spec[1], spec[2], spec[3], spec[4]}, spec[5], spec[6], spec[7], spec[8]});
  for (std::size_t i = 0; i < message.one<std::size_t>("checkpoints"); ++i)
    assignment.checkpoints.push_back(message.folder(std::to_string(i)));
  return assignment;
}

void RootLink::guarded(const std::function<void()>& work) {
  if (const std::scoped_lock lock(mutex_); error_) return;
  try {
    work();
  } catch (const Interrupted&) {
    stop(Stop::kSignal);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = std::current_exception();
    stop_ = Stop::kFailure;
    changed_.notify_all();
  }
}

void RootLink::stop(Stop cause) {
  const std::scoped_lock lock(mutex_);
  if (stop_ != Stop::kFailure) stop_ = cause;
  changed_.notify_all();
}

bool RootLink::heed_signals() {
  if (is_stop_requested()) stop(Stop::kSignal);
  const std::scoped_lock lock(mutex_);
  return stop_.has_value();
}

void MemberReport::write_checkpoint(const MemberFolder& folder) const {
  if (checkpoint.empty() && checkpoint_file.empty()) return;
  folder.add_checkpoint(iteration, [&](const std::filesystem::path& path) {
    checkpoint.empty() ? write_text_file(path, checkpoint_file) : write_archive(path, checkpoint);
  });
}

}  // namespace lockstep
