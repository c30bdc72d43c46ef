#include "lockstep/store/manifest.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lockstep/core/text.hpp"
#include "lockstep/model/model.hpp"

namespace lockstep {

namespace {

Json validated_json(const Validated& one) {
  Json json{{"validation", one.score ? to_json(*one.score) : Json()}, {"rule", nullptr}};
  if (const std::optional<SignalRule>& rule = one.rule) {
    json["rule"] = {{"smoothing", rule->smoothing},
                    {"threshold", rule->threshold},
                    {"exit_threshold", rule->exit_threshold},
                    {"full_signal", rule->full_signal}};
    if (rule->calibration.is_known()) json["rule"]["calibration"] = calibration_json(*rule);
  }
  return json;
}

Validated validated_from(const Json& json) {
  Validated one;
  if (has(json, "validation")) one.score = score_from(json.at("validation"));
  if (has(json, "rule")) {
    const Json& rule = json.at("rule");
    one.rule = {
        rule.at("smoothing"), rule.at("threshold"), rule.value("exit_threshold", 0.0),
        rule.value("full_signal", 0.0),
        has(rule, "calibration") ? calibration_from(rule.at("calibration")) : Calibration()};
  }
  return one;
}

}  // namespace

std::string Member::name() const {
  return fmt::format("{}fold{:02}-trial{:02}-seed{:02}{}",
                     surrogate > 0 ? fmt::format("surrogate{:04}-", surrogate) : "", fold + 1,
                     trial + 1, seed + 1, is_refit ? "-refit" : "");
}

int Member::surrogate_in(std::string_view name) {
  constexpr std::string_view kStart = "surrogate";
  if (!name.starts_with(kStart)) return 0;
  return static_cast<int>(
      parse_integer(name.substr(0, name.find('-')).substr(kStart.size())).value_or(0));
}

Json Manifest::json() const {
  Json list = Json::array();
  for (const Member& member : members) {
    list.push_back({{"fold", member.fold + 1},
                    {"trial", member.trial == Member::kUnchosen ? Json() : Json(member.trial + 1)},
                    {"seed", member.seed + 1},
                    {"refit", member.is_refit}});
    if (member.surrogate > 0) list.back()["surrogate"] = member.surrogate;
  }
  return {{"format_version", kRunVersion}, {"settings", settings},
          {"data_hash", data_hash},        {"schedule_length", schedule_length},
          {"reported", is_reported},       {"members", std::move(list)}};
}

Manifest Manifest::from(const Json& json) {
  Manifest manifest{json.at("settings"), json.at("data_hash"), json.at("schedule_length"),
                    json.at("reported")};
  for (const Json& member : json.at("members")) {
    const auto number = [&](const char* key) {
      return has(member, key) ? member.at(key).get<int>() - 1 : Member::kUnchosen;
    };
    manifest.members.push_back({number("fold"), number("trial"), number("seed"), member.at("refit"),
                                member.value("surrogate", 0)});
  }
  return manifest;
}

Json SurrogateScores::json() const {
  Json list = Json::array();
  for (const auto& [sharpe, iterations, fingerprint] : scores)
    list.push_back({{"sharpe", sharpe}, {"iterations", iterations}, {"fingerprint", fingerprint}});
  return {{"study", study}, {"scores", std::move(list)}};
}

SurrogateScores SurrogateScores::from(const Json& json) {
  SurrogateScores stored{json.at("study")};
  for (const Json& one : json.at("scores"))
    stored.scores.push_back({one.at("sharpe"), one.at("iterations"), one.at("fingerprint")});
  return stored;
}

MemberResult MemberResult::of(const RunState& state) {
  return {.iteration = state.iteration,
          .is_finished = state.is_finished(),
          .fingerprint = state.fingerprint(),
          .path = state.path,
          .chosen_iteration = state.chosen.empty() ? state.iteration : state.best.iteration,
          .choices = choices_of(state.model_to_score())};
}

Json MemberResult::json() const {
  Json json{{"iteration", iteration},
            {"finished", is_finished},
            {"fingerprint", fingerprint},
            {"kernels", path},
            {"chosen_iteration", chosen_iteration},
            {"scored", is_scored}};
  json.update(validated_json(validated.empty() ? Validated() : validated[0]));
  for (std::size_t i = 1; i < validated.size(); ++i)
    json["other_ways"].push_back(validated_json(validated[i]));
  if (!choices.empty()) json["choices"] = choices;
  json["diverged"] = has_diverged() ? Json(divergence) : Json();
  return json;
}

MemberResult MemberResult::from(const Json& json) {
  MemberResult result{json.at("iteration"),  json.at("finished"),         json.at("fingerprint"),
                      json.at("kernels"),    json.at("chosen_iteration"), json.at("scored"),
                      {validated_from(json)}};
  for (const Json& other : json.value("other_ways", Json::array()))
    result.validated.push_back(validated_from(other));
  if (has(json, "diverged")) result.divergence = json.at("diverged");
  result.choices = json.value("choices", SettingValues());
  return result;
}

}  // namespace lockstep
