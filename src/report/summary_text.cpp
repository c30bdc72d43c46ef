#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "lockstep/core/text.hpp"
#include "lockstep/eval/decisions.hpp"
#include "lockstep/report/score_tables.hpp"
#include "lockstep/report/summary.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kNamesShown = 6;

double number(const Json& object, const char* key) { return object.at(key).get<double>(); }
std::string text(const Json& object, const char* key) { return object.at(key).get<std::string>(); }

std::string features_text(const Json& features) {
  std::size_t width = 7;
  for (const Json& feature : features)
    width = std::max(width, csv_field(text(feature, "name")).size());
  constexpr const char* kRow = "  {:<{}}  {:>6}  {:>7}  {:>10}  {:>10}  {}\n";
  std::string out =
      '\n' + fmt::format(kRow, "feature", width, "reach", "missing", "least", "most", "expression");
  for (const Json& feature : features) {
    const auto shown = [&](const char* key) {
      return has(feature, key) ? fmt::format("{:.4g}", number(feature, key)) : "";
    };
    out += fmt::format(kRow, csv_field(text(feature, "name")), width,
                       has(feature, "reach") ? feature.at("reach").dump() : "",
                       fmt::format("{:.1f}%", 100 * number(feature, "missing")), shown("min"),
                       shown("max"),
                       has(feature, "expression") ? text(feature, "expression") : "(from outside)");
  }
  return out;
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
  std::vector<std::string> extras;
  for (const char* name : {"universe", "spread", "funding"}) {
    if (data.at(fmt::format("has_{}", name))) extras.emplace_back(name);
  }
  if (!extras.empty()) out += fmt::format("also      {}\n", fmt::join(extras, ", "));
  if (has(data, "first_time")) {
    out += fmt::format("period    {} to {}\n", text(data, "first_time"), text(data, "last_time"));
  }
  if (has(data, "first_close")) {
    out += fmt::format("closes    {} to {} ({}){}\n", number(data, "first_close"),
                       number(data, "last_close"), names[0],
                       data.at("closes_only") ? "; no opens, highs or lows" : "");
  }
  if (!data.at("columns").empty())
    out += fmt::format("kept      columns for expressions: {}\n",
                       first_few(data.at("columns").get<std::vector<std::string>>()));
  if (has(data, "label_expression"))
    out += fmt::format("label     {}, which sees {} bars ahead\n", text(data, "label_expression"),
                       data.at("label_reach").dump());
  return has(data, "by_feature") ? out + features_text(data.at("by_feature")) : out;
}

std::string memory_text(const Json& memory) {
  TextTable table{{"buffer", "size"}};
  for (const auto& [use, bytes] : memory.at("buffers").items())
    table.push_back({use, bytes_text(bytes)});
  table.push_back({"in all", bytes_text(memory.at("device_bytes"))});
  table.push_back({"at the peak", bytes_text(memory.at("peak_device_bytes"))});
  if (memory.at("driver_bytes") > 0)
    table.push_back({"with the driver's own", bytes_text(memory.at("driver_bytes"))});
  return fmt::format("Memory of rank 0, on {}{}{}\n{}", text(memory, "device"),
                     text(memory, "remark").empty() ? "" : "; ", text(memory, "remark"),
                     table_text(table));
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

std::string rule_text(const Json& run) {
  const auto list = [&](const char* key) {
    std::vector<std::string> texts;
    for (const double value : run.value(key, std::vector<double>()))
      texts.push_back(value < kNeverTrades ? fmt::format("{:.4g}", value) : "never");
    return fmt::to_string(fmt::join(texts, ", "));
  };
  const auto is_used = [&](const char* key) {
    return has(run, key) && std::ranges::max(run.at(key).get<std::vector<double>>()) > 0;
  };
  const char* title = run.value("folds", 1) > 1 ? "Threshold, in the last fold" : "Threshold";
  if (std::ranges::min(run.at("thresholds").get<std::vector<double>>()) >= kNeverTrades)
    return fmt::format("{}: none gained on validation, so the model never trades\n", title);
  return fmt::format(
      "{}: a signal past {} sets the position {}{}\n", title, list("thresholds"),
      is_used("full_signals") ? "in proportion, in full at " + list("full_signals") : "to its sign",
      is_used("exit_thresholds") ? fmt::format("; one under {} closes it", list("exit_thresholds"))
                                 : "");
}

std::string progress_text(const Json& run) {
  if (!has(run, "iteration")) return fmt::format("Backtest of {}\n", text(run, "algo"));
  const char* ending = run.at("iteration") < run.at("iterations") && !has(run, "diverged")
                           ? "; stopped early, as validation no longer improved"
                           : "";
  std::string out =
      fmt::format("{} at iteration {} of {}{}\n", text(run, "algo"), run.at("iteration").dump(),
                  run.at("iterations").dump(), run.at("finished") ? ending : "; --resume goes on");
  out +=
      fmt::format("Fingerprint: {} ({} kernels)\n", text(run, "fingerprint"), text(run, "kernels"));
  if (has(run, "chosen_iteration") && has(run, "validation"))
    out += fmt::format("Model: iteration {}, chosen on validation\n",
                       run.at("chosen_iteration").dump());
  return out;
}

std::string run_text(const Json& run) {
  std::string out = progress_text(run);
  if (!has(run, "closes_only")) return out + "Not scored yet.\n";
  if (has(run, "importance")) out += importance_text(run.at("importance"));
  if (has(run, "thresholds")) out += rule_text(run);
  if (!has(run, "test")) {
    out += "No test score: --test-fraction is 0.\n";
  } else if (const Json& test = run.at("test"); has(test, "bars")) {
    out +=
        fmt::format("\n{} {}bars", test.at("bars").dump(), has(run, "trained_on") ? "" : "unseen ");
    if (has(test, "first_time"))
      out += fmt::format(", {} to {}", text(test, "first_time"), text(test, "last_time"));
  }
  for (const TextTable& table : {overall_table(run, false), fold_table(run, false),
                                 seed_table(run, false), trial_table(run)})
    out += table_text(table);
  out += '\n';
  if (has(run, "verdict")) out += text(run.at("verdict"), "sentence") + '\n';
  for (const std::string& doubt : doubt_sentences(run)) out += "Doubt: " + doubt + '\n';
  for (const std::string& remark : remarks_on(run)) out += remark + '\n';
  return out;
}

}  // namespace

std::string summary_text(const Json& summary) {
  if (summary.contains("buffers")) return memory_text(summary);
  return summary.contains("algo") ? run_text(summary) : dataset_text(summary);
}

}  // namespace lockstep
