#include "lockstep/store/run_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "lockstep/config/settings.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/events.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/store/summary.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSuperseded = "superseded";
constexpr const char* kLock = ".lock";

std::vector<fs::path> sorted_entries(const fs::path& folder) {
  std::vector<fs::path> found;
  if (fs::is_directory(folder))
    found.assign(fs::directory_iterator(folder), fs::directory_iterator());
  std::ranges::sort(found);
  return found;
}

}  // namespace

MemberFolder RunFolder::member(const Member& member) const {
  return MemberFolder(root_ / kMembers / member.name());
}

bool RunFolder::is_vacant() const {
  if (!fs::is_directory(root_)) return !fs::exists(root_);
  return std::ranges::all_of(fs::directory_iterator(root_), [](const fs::path& path) {
    return path.filename() == kLock || path.filename().string().starts_with(".nfs") ||
           PendingFile::is_temporary(path);
  });
}

// A member's folder has settings and checkpoints too, and can be inspected like a run.
bool RunFolder::holds_run() const {
  return !lone_member().configuration().empty() || recover_manifest().has_value();
}

std::optional<Manifest> RunFolder::manifest() const {
  const Json json = Json::parse(std::ifstream(root_ / kManifest), nullptr, false);
  if (json.contains("data_hash") && json.contains("format_version") &&
      json.at("format_version") > kRunVersion) {
    throw LaterFormat(fmt::format("{}: a later Lockstep wrote it, in format {}",
                                  (root_ / kManifest).string(), json.at("format_version").dump()));
  }
  try {
    return Manifest::from(json);
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::optional<Manifest> RunFolder::recover_manifest() const {
  if (std::optional<Manifest> stored = manifest()) return stored;
  std::vector<fs::path> folders = sorted_entries(root_ / kMembers);
  folders.push_back(root_);
  for (const fs::path& folder : folders) {
    if (const std::optional<RunState> state = MemberFolder(folder).peek())
      return Manifest{.settings = state->study_settings, .schedule_length = state->schedule_length};
  }
  const SettingValues settings = lone_member().configuration();
  if (!settings.contains("algo")) return std::nullopt;
  return Manifest{.settings = settings, .schedule_length = settings_of(settings).iterations};
}

std::optional<Json> RunFolder::summary() const {
  std::ifstream stream(root_ / kSummary);
  if (const std::optional<Manifest> known = manifest(); !stream || (known && !known->is_reported))
    return std::nullopt;
  Json summary = Json::parse(stream, nullptr, false);
  if (!summary.contains("fingerprint")) {
    throw InputError((root_ / kSummary).string() + ": damaged; `train --resume` writes it again");
  }
  return summary;
}

StoredModel RunFolder::model() const {
  if (fs::exists(root_ / kModel)) {
    if (const std::optional<Manifest> known = manifest(); known && !known->is_reported) {
      tell_warning(fmt::format("{} is from before the run's latest training, which has not ended",
                               (root_ / kModel).string()));
    }
    StoredModel model = StoredModel::read(root_ / kModel);
    if (model.prices != Prices::kNone) return model;
    // Before format 3, only the summary has these two.
    const Summary own = Summary::from(summary().value_or(Json::object()));
    if (own.is_scored && settings_of(model.settings).trades())
      model.prices = own.closes_only ? Prices::kCloses : Prices::kBars;
    model.leak = doubt_of_leaks(own.evaluation.leaks.leaks).value_or(Doubt()).sentence;
    return model;
  }
  throw InputError(root_.string() + (holds_run()
                                         ? ": the run has no model yet; --resume goes on with it"
                                         : ": there is no run"));
}

SurrogateScores RunFolder::surrogate_scores(const std::string& study) const {
  try {
    const SurrogateScores stored =
        SurrogateScores::from(Json::parse(std::ifstream(root_ / kMembers / kSurrogateScores)));
    return stored.study == study ? stored : SurrogateScores{study};
  } catch (const Json::exception&) {
    return {study};
  }
}

void RunFolder::write_surrogate_scores(const SurrogateScores& scores) const {
  fs::create_directories(root_ / kMembers);
  write_text_file(root_ / kMembers / kSurrogateScores, json_text(scores.json(), 1) + "\n");
  for (const auto& [surrogate, folder] : surrogate_members()) {
    if (surrogate <= std::ssize(scores.scores)) tidy_away(folder.root());
  }
}

std::multimap<int, MemberFolder> RunFolder::surrogate_members() const {
  std::multimap<int, MemberFolder> found;
  for (const fs::path& path : fs::directory_iterator(root_ / kMembers)) {
    if (const int surrogate = Member::surrogate_in(path.filename().string()); surrogate > 0)
      found.emplace(surrogate, path);
  }
  return found;
}

std::shared_ptr<void> RunFolder::lock() const {
  std::error_code error;
  fs::create_directories(root_, error);
  const int descriptor =
      error ? -1 : ::open((root_ / kLock).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    throw InputError(fmt::format("cannot write in {}: {}", root_.string(),
                                 error ? error.message() : std::generic_category().message(errno)));
  }
  std::shared_ptr<void> held(nullptr, [descriptor](void*) { ::close(descriptor); });
  if (::flock(descriptor, LOCK_EX | LOCK_NB) == 0) return held;
  if (errno == EWOULDBLOCK) throw InputError(root_.string() + ": another job is writing this run");
  tell_warning(fmt::format("{} cannot be locked ({}), so start only one job on it", root_.string(),
                           std::generic_category().message(errno)));
  return held;
}

std::shared_ptr<void> RunFolder::await_turn() const {
  const int descriptor = ::open(root_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  ::flock(descriptor, LOCK_EX);
  return {nullptr, [descriptor](void*) { ::close(descriptor); }};
}

void RunFolder::write_manifest(const Manifest& manifest) const {
  write_text_file(root_ / kManifest, json_text(manifest.json(), 1) + "\n");
}

fs::path RunFolder::next_superseded() const {
  for (int number = 1;; ++number) {
    if (fs::path folder = root_ / kSuperseded / std::to_string(number); !fs::exists(folder))
      return folder;
  }
}

void RunFolder::set_aside(const std::vector<const char*>& names) const {
  const fs::path folder = next_superseded();
  for (const char* name : names) {
    if (!fs::exists(root_ / name)) continue;
    fs::create_directories(folder);
    fs::rename(root_ / name, folder / name);
  }
}

// The settings stay until the new ones replace them, so that at any moment the folder is a run.
void RunFolder::set_training_aside() const {
  const fs::path folder = next_superseded();
  set_aside({kMembers, MemberFolder::kCheckpoints, MemberFolder::kMetrics, MemberFolder::kEvents});
  for (const char* name : {kManifest, MemberFolder::kConfiguration}) {
    if (fs::exists(folder) && fs::exists(root_ / name)) fs::copy_file(root_ / name, folder / name);
  }
}

void RunFolder::remove_superseded() const {
  for (const fs::path& path : sorted_entries(root_ / kSuperseded)) {
    if (is_digits(path.filename().string())) tidy_away(path);
  }
  if (fs::is_directory(root_ / kSuperseded) && fs::is_empty(root_ / kSuperseded))
    tidy_away(root_ / kSuperseded);
}

void RunFolder::write_summary(const Json& summary) const {
  write_text_file(root_ / kSummary, json_text(summary, 2) + "\n");
}

int RunFolder::furthest_iteration() const {
  std::vector<fs::path> folders = sorted_entries(root_ / kMembers);
  folders.push_back(root_);
  int furthest = 0;
  for (const fs::path& folder : folders)
    furthest = std::max(furthest, MemberFolder(folder).last_iteration());
  return furthest;
}

}  // namespace lockstep
