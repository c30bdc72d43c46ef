#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "lockstep/core/text.hpp"
#include "lockstep/run/summary.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kNamesShown = 6;

double number(const Json& object, const char* key) { return object.at(key).get<double>(); }
std::string text(const Json& object, const char* key) { return object.at(key).get<std::string>(); }
bool has(const Json& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null();
}

std::string dataset_text(const Json& data) {
  std::vector<std::string> names;
  for (const Json& name : data.at("symbol_names")) {
    names.push_back(names.size() < kNamesShown ? quote(name.get<std::string>()) : "...");
    if (names.size() > kNamesShown) break;
  }
  std::string out = fmt::format("bars      {} (the first {} of each symbol are warm-up)\n",
                                data.at("bars").dump(), data.at("warmup").dump());
  out += fmt::format("symbols   {}: {}\n", data.at("symbols").dump(), fmt::join(names, ", "));
  out += fmt::format("features  {}\n", data.at("features").dump());
  if (has(data, "first_time")) {
    out += fmt::format("period    {} to {}\n", text(data, "first_time"), text(data, "last_time"));
  }
  if (has(data, "first_close")) {
    out += fmt::format("closes    {} to {} ({}){}\n", number(data, "first_close"),
                       number(data, "last_close"), names[0],
                       data.at("closes_only") ? "; no opens, highs or lows" : "");
  }
  return out;
}

std::string measures_row(const std::string& label, const Json& measures) {
  const double total = number(measures, "total_return");
  return fmt::format(
      "  {:<20}{:>12}{:>12.3f}{:>8.2f}{:>13.1f}%{:>9}\n", label,
      total < 100 ? fmt::format("{:+.1f}%", 100 * total) : fmt::format("x{:.3g}", 1 + total),
      number(measures, "log_return"), number(measures, "sharpe"),
      100 * number(measures, "max_drawdown"), measures.at("trades").dump());
}

std::string test_text(const Json& run) {
  const Json& test = run.at("test");
  std::string out = fmt::format("\nTest: {} unseen bars", test.at("bars").dump());
  if (has(test, "first_time")) {
    out += fmt::format(", {} to {}", text(test, "first_time"), text(test, "last_time"));
  }
  out += fmt::format("\n  {:<20}{:>12}{:>12}{:>8}{:>14}{:>9}\n", "", "return", "log return",
                     "Sharpe", "max drawdown", "trades");
  out += measures_row(text(run, "algo"), test);
  out += measures_row("buy-and-hold", run.at("buy_and_hold"));
  if (has(run, "reference")) out += measures_row("reference policy", run.at("reference"));
  return out;
}

std::string costs_text(const Json& costs) {
  const auto points = [&](const char* key) { return 1e4 * number(costs, key); };
  return fmt::format(
      "Costs: fees {:g} bp (maker {:g}), spread {:g} bp, impact {:g} bp, stop slippage {:g} bp, "
      "borrowing {:g}% a year\n",
      points("fee"), points("maker_fee"), points("spread"), points("impact"),
      points("stop_slippage"), 100 * number(costs, "borrow_rate"));
}

std::string importance_text(const Json& features) {
  std::vector<std::string> parts;
  for (const Json& feature : features) {
    if (parts.size() == kNamesShown) break;
    parts.push_back(
        fmt::format("{} {:.0f}%", quote(text(feature, "name")), 100 * number(feature, "gain")));
  }
  return parts.empty() ? "The trees have no splits.\n"
                       : fmt::format("Gain: {}\n", fmt::join(parts, ", "));
}

std::string table_text(const Json& run) {
  std::string out = fmt::format("Model: iteration {}\n", run.at("chosen_iteration").dump());
  for (const char* window : {"validation", "test"}) {
    if (!has(run, window)) continue;
    out += fmt::format("  {:<12}", window);
    for (const auto& [name, value] : run.at(window).items())
      out += fmt::format("  {} {:.7g}", name, value.get<double>());
    out += '\n';
  }
  return out;
}

std::string run_text(const Json& run) {
  std::string out =
      fmt::format("{} at iteration {} of {}{}\n", text(run, "algo"), run.at("iteration").dump(),
                  run.at("iterations").dump(), run.at("finished") ? "" : "; --resume goes on");
  out +=
      fmt::format("Fingerprint: {} ({} kernels)\n", text(run, "fingerprint"), text(run, "kernels"));
  if (!has(run, "job")) return out + "Not scored yet.\n";
  if (has(run, "importance")) out += importance_text(run.at("importance"));
  if (!has(run, "costs")) return out + table_text(run);
  out += fmt::format("Model: iteration {}, with a Sharpe of {:.2f} on validation\n",
                     run.at("chosen_iteration").dump(), number(run.at("validation"), "sharpe"));
  out += has(run, "test") ? test_text(run) : "No test score: --test-fraction is 0.\n";
  out += costs_text(run.at("costs"));
  if (run.at("closes_only")) {
    out +=
        "The data has closes only, so orders fill at the close that they were decided on. That "
        "flatters short-term reversal.\n";
  }
  return out;
}

}  // namespace

std::string summary_text(const Json& summary) {
  return summary.contains("algo") ? run_text(summary) : dataset_text(summary);
}

}  // namespace lockstep
