#include "lockstep/run/run_folder.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "lockstep/core/error.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr const char* kConfiguration = "config.ini";
constexpr const char* kMetrics = "metrics.jsonl";
constexpr const char* kSummary = "summary.json";
constexpr const char* kModel = "model.h5";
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

/// What a killed job was writing.
void remove_partial_files(const fs::path& folder) {
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == ".partial") fs::remove(path);
  }
}

}  // namespace

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

bool RunFolder::is_vacant() const {
  if (!fs::is_directory(root_)) return !fs::exists(root_);
  return std::ranges::all_of(fs::directory_iterator(root_), [](const fs::path& path) {
    return path.extension() == ".partial" && path.filename().string().starts_with(kConfiguration);
  });
}

bool RunFolder::holds_run() const {
  std::string title;
  std::getline(std::ifstream(root_ / kConfiguration), title);
  return title.starts_with(kConfigurationTitle) || !checkpoints().empty();
}

std::map<std::int64_t, fs::path> RunFolder::checkpoints() const {
  std::map<std::int64_t, fs::path> found;
  if (!fs::is_directory(root_ / kCheckpoints)) return found;
  for (const fs::path& path : fs::directory_iterator(root_ / kCheckpoints)) {
    const auto iteration = parse_integer(path.stem().string());
    if (iteration && path.extension() == ".h5") found[*iteration] = path;
  }
  return found;
}

std::optional<fs::path> RunFolder::latest_checkpoint() const {
  const auto all = checkpoints();
  return all.empty() ? std::nullopt : std::optional(all.rbegin()->second);
}

std::optional<Json> RunFolder::summary() const {
  std::ifstream stream(root_ / kSummary);
  if (!stream) return std::nullopt;
  Json summary = Json::parse(stream, nullptr, false);
  if (!summary.contains("fingerprint")) {
    throw InputError((root_ / kSummary).string() + ": damaged; `train --resume` writes it again");
  }
  return summary;
}

StoredModel RunFolder::model() const {
  if (fs::exists(root_ / kModel)) return StoredModel::read(root_ / kModel);
  throw InputError(root_.string() + (holds_run()
                                         ? ": the run has no model yet; --resume goes on with it"
                                         : ": there is no run"));
}

void RunFolder::write_model(const StoredModel& model) const { model.write(root_ / kModel); }

void RunFolder::rewind_to(const RunState& state) const {
  std::error_code error;
  fs::create_directories(root_, error);
  if (error) throw InputError(fmt::format("cannot create {}: {}", root_.string(), error.message()));
  fs::remove(root_ / kSummary);
  fs::remove(root_ / kModel);
  for (const auto& [iteration, path] : checkpoints()) {
    if (iteration > state.iteration) fs::remove(path);
  }
  write_text_file(root_ / kConfiguration, configuration_text(state.settings));
  fs::create_directory(root_ / kCheckpoints);
  remove_partial_files(root_);
  remove_partial_files(root_ / kCheckpoints);
  const fs::path metrics = root_ / kMetrics;
  if (fs::exists(metrics) && std::cmp_greater(fs::file_size(metrics), state.metrics_bytes)) {
    fs::resize_file(metrics, state.metrics_bytes);
  }
}

std::int64_t RunFolder::append_metrics(const Json& line) const {
  const fs::path path = root_ / kMetrics;
  std::ofstream stream(path, std::ios::app);
  if (!(stream << json_text(line, -1) << '\n' << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  }
  return stream.tellp();
}

void RunFolder::add_checkpoint(const Checkpoint& checkpoint) const {
  write_checkpoint(root_ / kCheckpoints / fmt::format("{:06}.h5", checkpoint.state.iteration),
                   checkpoint);
  for (auto all = checkpoints(); all.size() > kCheckpointsKept; all.erase(all.begin())) {
    fs::remove(all.begin()->second);
  }
}

void RunFolder::write_summary(const Json& summary) const {
  write_text_file(root_ / kSummary, json_text(summary, 2) + "\n");
}

}  // namespace lockstep
