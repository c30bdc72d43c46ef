#include "lockstep/store/member_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>

#include "lockstep/config/config_line.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/store/tensorboard.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kCheckpointsKept = 3;

std::int64_t iteration_of(const fs::path& checkpoint) {
  return parse_integer(checkpoint.stem().string()).value_or(-1);
}

void append(const fs::path& path, const std::string& bytes) {
  std::ofstream stream(path, std::ios::app | std::ios::binary);
  if (!(stream << bytes << std::flush))
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
}

void make_tidy_folder(const fs::path& folder) {
  if (fs::create_directories(folder)) return;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (PendingFile::is_temporary(path)) tidy_away(path);
  }
}

}  // namespace

std::vector<fs::path> MemberFolder::checkpoints() const {
  std::vector<fs::path> found;
  if (!fs::is_directory(root_ / kCheckpoints)) return found;
  for (const fs::path& path : fs::directory_iterator(root_ / kCheckpoints)) {
    if (iteration_of(path) >= 0 && path.extension() == ".h5") found.push_back(path);
  }
  std::ranges::sort(found, {}, iteration_of);
  return found;
}

fs::path MemberFolder::checkpoint(int iteration) const {
  return root_ / kCheckpoints / fmt::format("{:06}.h5", iteration);
}

int MemberFolder::last_iteration() const {
  const std::vector<fs::path> all = checkpoints();
  return all.empty() ? 0 : static_cast<int>(iteration_of(all.back()));
}

std::optional<RunState> MemberFolder::peek() const {
  const std::vector<fs::path> paths = checkpoints();
  std::optional<RunState> state;
  for (auto path = paths.rbegin(); path != paths.rend() && !state; ++path)
    state = peek_at_checkpoint(*path);
  return state;
}

SettingValues MemberFolder::configuration() const {
  std::ifstream stream(root_ / kConfiguration);
  std::string line;
  SettingValues settings;
  if (!std::getline(stream, line) || !line.starts_with(MemberFolder::kConfigurationTitle))
    return settings;
  while (std::getline(stream, line)) {
    if (const std::size_t at = line.find(" = "); at != std::string::npos && !line.starts_with('#'))
      settings[line.substr(0, at)] = unquoted(line.substr(at + 3));
  }
  return settings;
}

std::optional<MemberResult> MemberFolder::result() const {
  std::ifstream stream(root_ / kResult);
  if (!stream) return std::nullopt;
  try {
    return MemberResult::from(Json::parse(stream));
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::vector<LoggedIteration> read_logged_iterations(std::istream&& lines) {
  std::vector<LoggedIteration> all;
  for (std::string text; std::getline(lines, text);) {
    Json line = Json::parse(text, nullptr, false);
    if (!line.contains("iteration")) continue;
    const int iteration = line.at("iteration");
    for (const char* key : {"iteration", "steps"}) line.erase(key);
    all.push_back(
        {iteration, metrics_from(line), metrics_from(line.value("validation", Json::object()))});
  }
  return all;
}

std::vector<LoggedIteration> MemberFolder::metrics() const {
  return read_logged_iterations(std::ifstream(root_ / kMetrics));
}

void MemberFolder::tidy() const { make_tidy_folder(root_); }

void MemberFolder::write_configuration(const SettingValues& settings, Sync sync) const {
  std::string text =
      fmt::format("{}, format {}.\n", MemberFolder::kConfigurationTitle, kRunVersion);
  for (const auto& [name, value] : settings) {
    if (!value.empty()) text += config_line(name, value);
  }
  write_text_file(root_ / kConfiguration, text, sync);
}

void MemberFolder::rewind_to(int iteration) const {
  // A later checkpoint than the one in use can only be a damaged one.
  for (const fs::path& path : checkpoints()) {
    if (iteration_of(path) > iteration) fs::rename(path, fs::path(path) += ".damaged");
  }
  make_tidy_folder(root_ / kCheckpoints);
  std::string events = opening_event();
  if (std::ifstream stream(root_ / kMetrics); stream) {
    std::uintmax_t kept = 0;
    for (std::string text; std::getline(stream, text) && !stream.eof(); kept += text.size() + 1) {
      const Json line = Json::parse(text, nullptr, false);
      if (!line.contains("iteration")) continue;
      if (line.at("iteration") > iteration) break;
      events += metrics_event(line);
    }
    fs::resize_file(root_ / kMetrics, kept);
  }
  if (!fs::exists(root_ / kEvents)) return write_text_file(root_ / kEvents, events, Sync::kNo);
  // A TensorBoard that follows the file reads on from where it was, so the file only grows.
  fs::resize_file(root_ / kEvents, whole_record_bytes(root_ / kEvents));
  append(root_ / kEvents, restart_events(iteration + 1));
}

void MemberFolder::append_metrics(const std::string& lines, const std::string& events) const {
  append(root_ / kEvents, events);
  append(root_ / kMetrics, lines);
}

void MemberFolder::add_checkpoint(int iteration,
                                  const std::function<void(const fs::path&)>& write) const {
  if (fs::exists(root_ / kMetrics)) sync_to_disk(root_ / kMetrics);
  write(checkpoint(iteration));
  const std::vector<fs::path> all = checkpoints();
  for (std::size_t i = 0; i + kCheckpointsKept < all.size(); ++i) tidy_away(all[i]);
}

void MemberFolder::write_result(const MemberResult& result) const {
  write_text_file(root_ / kResult, json_text(result.json(), 2) + "\n", Sync::kNo);
}

}  // namespace lockstep
