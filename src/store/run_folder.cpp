#include "lockstep/store/run_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "lockstep/core/error.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/store/tensorboard.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr const char* kConfiguration = "config.ini";
constexpr const char* kMetrics = "metrics.jsonl";
constexpr const char* kSummaryFile = "summary.json";
constexpr const char* kModelFile = "model.h5";
constexpr const char* kEvents = "events.out.tfevents.lockstep";
constexpr const char* kMembers = "members";
constexpr const char* kLock = ".lock";
constexpr const char* kCheckpoints = "checkpoints";
constexpr std::string_view kConfigurationTitle = "# A Lockstep run";
constexpr std::size_t kCheckpointsKept = 3;

std::string configuration_text(const SettingValues& settings) {
  std::string text = fmt::format("{}, format {}.\n", kConfigurationTitle, kRunVersion);
  for (const auto& [name, value] : settings) {
    if (!value.empty()) text += fmt::format("{} = {}\n", name, value);
  }
  return text;
}

std::int64_t iteration_of(const fs::path& checkpoint) {
  return parse_integer(checkpoint.stem().string()).value_or(-1);
}

/// Returns the file's new length.
std::int64_t append(const fs::path& path, const std::string& bytes) {
  std::ofstream stream(path, std::ios::app | std::ios::binary);
  if (!(stream << bytes << std::flush))
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  return stream.tellp();
}

/// What a killed job was writing.
void remove_partial_files(const fs::path& folder) {
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == ".partial") fs::remove(path);
  }
}

}  // namespace

bool RunFolder::is_vacant() const {
  if (!fs::is_directory(root_)) return !fs::exists(root_);
  return std::ranges::all_of(fs::directory_iterator(root_), [](const fs::path& path) {
    return path.filename() == kLock ||
           (path.extension() == ".partial" && path.filename().string().starts_with(kConfiguration));
  });
}

bool RunFolder::holds_run() const {
  std::string title;
  std::getline(std::ifstream(root_ / kConfiguration), title);
  return title.starts_with(kConfigurationTitle) || !checkpoints().empty();
}

RunFolder RunFolder::member(int fold, int trial, int seed) const {
  return RunFolder(root_ / kMembers /
                   fmt::format("fold{:02}-trial{:02}-seed{:02}", fold + 1, trial + 1, seed + 1));
}

std::vector<RunFolder> RunFolder::members() const {
  std::vector<RunFolder> found;
  if (!fs::is_directory(root_ / kMembers)) return found;
  for (const fs::path& path : fs::directory_iterator(root_ / kMembers)) found.emplace_back(path);
  std::ranges::sort(found, {}, &RunFolder::root);
  return found;
}

std::vector<fs::path> RunFolder::checkpoints() const {
  std::vector<fs::path> found;
  if (!fs::is_directory(root_ / kCheckpoints)) return found;
  for (const fs::path& path : fs::directory_iterator(root_ / kCheckpoints)) {
    if (iteration_of(path) >= 0 && path.extension() == ".h5") found.push_back(path);
  }
  std::ranges::sort(found, {}, iteration_of);
  return found;
}

std::vector<Json> RunFolder::metrics() const {
  std::vector<Json> lines;
  std::ifstream stream(root_ / kMetrics);
  for (std::string text; std::getline(stream, text);) {
    if (Json line = Json::parse(text, nullptr, false); line.contains("iteration"))
      lines.push_back(std::move(line));
  }
  return lines;
}

std::optional<Json> RunFolder::summary() const {
  std::ifstream stream(root_ / kSummaryFile);
  if (!stream) return std::nullopt;
  Json summary = Json::parse(stream, nullptr, false);
  if (!summary.contains("fingerprint")) {
    throw InputError((root_ / kSummaryFile).string() +
                     ": damaged; `train --resume` writes it again");
  }
  return summary;
}

StoredModel RunFolder::model() const {
  if (fs::exists(root_ / kModelFile)) return StoredModel::read(root_ / kModelFile);
  throw InputError(root_.string() + (holds_run()
                                         ? ": the run has no model yet; --resume goes on with it"
                                         : ": there is no run"));
}

void RunFolder::write_model(const StoredModel& model) const { model.write(root_ / kModelFile); }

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
  fmt::print(stderr, "warning: {} cannot be locked ({}), so start only one job on it\n",
             root_.string(), std::generic_category().message(errno));
  return held;
}

void RunFolder::begin(const SettingValues& settings) const {
  fs::create_directories(root_);
  remove_partial_files(root_);
  write_text_file(root_ / kConfiguration, configuration_text(settings));
  for (const char* result : {kSummaryFile, kModelFile, kEquity, kEquityBySymbol, kTrades, kReport})
    fs::remove(root_ / result);
}

void RunFolder::forget_training() const {
  for (const char* part : {kMembers, kCheckpoints, kMetrics, kEvents}) fs::remove_all(root_ / part);
}

void RunFolder::rewind_to(const RunState& state) const {
  // A later checkpoint than the one in use can only be a damaged one.
  for (const fs::path& path : checkpoints()) {
    if (iteration_of(path) > state.iteration) fs::rename(path, fs::path(path) += ".damaged");
  }
  fs::create_directory(root_ / kCheckpoints);
  remove_partial_files(root_ / kCheckpoints);
  append(root_ / kMetrics, "");
  if (std::cmp_greater(fs::file_size(root_ / kMetrics), state.metrics_bytes))
    fs::resize_file(root_ / kMetrics, state.metrics_bytes);
  std::string events = opening_event();
  for (const Json& line : metrics()) events += metrics_event(line);
  write_text_file(root_ / kEvents, events);
}

std::int64_t RunFolder::append_metrics(const Json& line) const {
  append(root_ / kEvents, metrics_event(line));
  return append(root_ / kMetrics, json_text(line, -1) + '\n');
}

void RunFolder::write_metrics(std::span<const Json> lines) const {
  write_file(root_ / kMetrics, [&](std::ostream& stream) {
    for (const Json& line : lines) stream << json_text(line, -1) << '\n';
  });
}

void RunFolder::add_checkpoint(const Checkpoint& checkpoint) const {
  sync_to_disk(root_ / kMetrics);
  write_checkpoint(root_ / kCheckpoints / fmt::format("{:06}.h5", checkpoint.state.iteration),
                   checkpoint);
  const std::vector<fs::path> all = checkpoints();
  for (std::size_t i = 0; i + kCheckpointsKept < all.size(); ++i) fs::remove(all[i]);
}

void RunFolder::write_summary(const Json& summary) const {
  write_text_file(root_ / kSummaryFile, json_text(summary, 2) + "\n");
}

}  // namespace lockstep
