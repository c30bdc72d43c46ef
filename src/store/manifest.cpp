#include "lockstep/store/manifest.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace lockstep {

std::string Member::name() const {
  return fmt::format("fold{:02}-trial{:02}-seed{:02}{}", fold + 1, trial + 1, seed + 1,
                     is_refit ? "-refit" : "");
}

Json Manifest::json() const {
  Json list = Json::array();
  for (const Member& member : members) {
    list.push_back({{"fold", member.fold + 1},
                    {"trial", member.trial == Member::kUnchosen ? Json() : Json(member.trial + 1)},
                    {"seed", member.seed + 1},
                    {"refit", member.is_refit}});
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
    manifest.members.push_back(
        {number("fold"), number("trial"), number("seed"), member.at("refit")});
  }
  return manifest;
}

MemberResult MemberResult::of(const RunState& state) {
  return {state.iteration, state.is_finished(), state.fingerprint(), state.path,
          state.chosen.empty() ? state.iteration : state.chosen_iteration};
}

Json MemberResult::json() const {
  return {{"iteration", iteration},
          {"finished", is_finished},
          {"fingerprint", fingerprint},
          {"kernels", path},
          {"chosen_iteration", chosen_iteration},
          {"scored", is_scored},
          {"validation", score ? to_json(*score) : Json()},
          {"rule",
           rule ? Json{{"smoothing", rule->smoothing}, {"threshold", rule->threshold}} : Json()},
          {"diverged", has_diverged() ? Json(divergence) : Json()}};
}

MemberResult MemberResult::from(const Json& json) {
  MemberResult result{json.at("iteration"), json.at("finished"),         json.at("fingerprint"),
                      json.at("kernels"),   json.at("chosen_iteration"), json.at("scored")};
  if (has(json, "validation")) result.score = score_from(json.at("validation"));
  if (has(json, "rule"))
    result.rule = {json.at("rule").at("smoothing"), json.at("rule").at("threshold")};
  if (has(json, "diverged")) result.divergence = json.at("diverged");
  return result;
}

}  // namespace lockstep
