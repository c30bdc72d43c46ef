#include "lockstep/report/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

#include "lockstep/core/events.hpp"
#include "lockstep/market/labels.hpp"

namespace lockstep {
namespace {

constexpr int kBarWidth = 16;
constexpr std::int64_t kLines = 20;
constexpr double kRedrawSeconds = 0.1;

std::string rate_text(double per_second) {
  if (per_second >= 1e6) return fmt::format("{:.1f}M", per_second / 1e6);
  return fmt::format("{:.1f}k", per_second / 1e3);
}

/// The first figure, which training and validation have in common.
std::string headline(const Metrics& figures) {
  const auto& [name, value] = figures.at(0);
  return name == "reward" ? fmt::format("{:+.2f} bp/bar", kBasisPoints * value)
                          : fmt::format("{} {:.5g}", name, value);
}

std::string duration_text(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// Surrogates report no steps, so their line has no rate.
std::string pace_text(const StudyProgress& progress, const Metrics& pace) {
  const double rate = metric(pace, "steps_per_second");
  return fmt::format(
      "{}/{}  {}{}{} left", progress.done, progress.all,
      progress.members > 1 ? fmt::format("{}/{} models  ", progress.members_ended, progress.members)
                           : "",
      rate > 0 ? rate_text(rate) + " steps/s  " : "", duration_text(metric(pace, "seconds_left")));
}

}  // namespace

Progress::Progress(const std::string& style, const StudyProgress& start)
    : silent_(style == "none"),
      as_bar_(style == "bar" || (style == "auto" && ::isatty(STDERR_FILENO) != 0)),
      first_(start.done),
      shown_(start.done) {}

Progress::~Progress() {
  if (since_drawn_ && !tells_events()) std::fputc('\n', stderr);
}

Metrics Progress::pace(const StudyProgress& progress) const {
  const double seconds = age_.seconds();
  const auto left = static_cast<double>(std::max<std::int64_t>(progress.all - progress.done, 0));
  return {{"done", progress.done},
          {"total", progress.all},
          {"models_done", progress.members_ended},
          {"models", progress.members},
          {"steps_per_second", static_cast<double>(progress.steps) / seconds},
          {"seconds_left", left * seconds / static_cast<double>(progress.done - first_)}};
}

void Progress::report(const StudyProgress& progress, std::span<const LoggedIteration> logged) {
  if (silent_ || progress.done <= shown_) return;
  std::string training;
  std::string validation;
  for (const LoggedIteration& line : logged) {
    training = "  training " + headline(line.training);
    if (!line.validation.empty())
      validation = validation_ = "  validation " + headline(line.validation);
  }
  const bool is_last = progress.done >= progress.all;
  const std::int64_t before = std::exchange(shown_, progress.done);
  const Metrics figures = pace(progress);
  if (!as_bar_) {
    const std::int64_t every = divide_up(progress.all, kLines);
    if (is_last || progress.done / every > before / every)
      tell("progress",
           fmt::format("iteration {}{}{}", pace_text(progress, figures), training, validation),
           figures);
    return;
  }
  if (!is_last && since_drawn_ && since_drawn_->seconds() < kRedrawSeconds) return;
  since_drawn_.emplace();
  const std::string text = pace_text(progress, figures) + validation_;
  if (tells_events()) return tell("progress", text, figures);
  const std::string filled(kBarWidth * std::min(progress.done, progress.all) / progress.all, '#');
  fmt::print(stderr, "\r[{:<{}}] {}\033[K", filled, kBarWidth, text);
}

}  // namespace lockstep
