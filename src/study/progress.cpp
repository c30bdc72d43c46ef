#include "lockstep/study/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

#include "lockstep/market/labels.hpp"

namespace lockstep {
namespace {

constexpr int kBarWidth = 16;
constexpr std::int64_t kLines = 20;
constexpr std::int64_t kLinesInStudy = 4;
constexpr std::chrono::milliseconds kRedrawAfter{100};

std::string rate_text(double per_second) {
  if (per_second >= 1e6) return fmt::format("{:.1f}M", per_second / 1e6);
  return fmt::format("{:.1f}k", per_second / 1e3);
}

/// The first figure, which training and validation have in common.
std::string headline(const Metrics& metrics) {
  const auto& [name, value] = metrics.at(0);
  return name == "reward" ? fmt::format("{:+.2f} bp/bar", kBasisPoints * value)
                          : fmt::format("{} {:.5g}", name, value);
}

std::string duration_text(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Progress::Progress(const std::string& style, std::string title, Range iterations,
                   std::int64_t steps_per_iteration)
    : silent_(style == "none"),
      as_bar_(style == "bar" || (style == "auto" && ::isatty(STDERR_FILENO) != 0)),
      title_(std::move(title)),
      iterations_(iterations),
      steps_per_iteration_(steps_per_iteration) {}

Progress::~Progress() {
  if (last_drawn_) std::fputc('\n', stderr);
}

void Progress::report(int iteration, const Metrics& training,
                      const std::optional<ValidationScore>& validation) {
  if (silent_) return;
  const Clock::time_point now = Clock::now();
  const bool is_last = iteration == iterations_.end;
  const double each = std::chrono::duration<double>(now - start_).count() /
                      static_cast<double>(iteration - iterations_.begin);
  const std::string pace =
      fmt::format("{}/{}  {} steps/s  {} left", iteration, iterations_.end,
                  rate_text(static_cast<double>(steps_per_iteration_) / each),
                  duration_text(each * static_cast<double>(iterations_.end - iteration)));
  if (validation) validation_ = "  validation " + headline(validation->metrics);
  if (!as_bar_) {
    if (iteration % divide_up(iterations_.end, title_.empty() ? kLines : kLinesInStudy) != 0 &&
        !is_last)
      return;
    fmt::print(stderr, "{}iteration {}  training {}{}\n", title_, pace, headline(training),
               validation ? validation_ : "");
    return;
  }
  if (!is_last && last_drawn_ && now - *last_drawn_ < kRedrawAfter) return;
  last_drawn_ = now;
  const std::string filled(std::int64_t{kBarWidth} * iteration / iterations_.end, '#');
  fmt::print(stderr, "\r{}[{:<{}}] {}{}\033[K", title_, filled, kBarWidth, pace, validation_);
}

}  // namespace lockstep
