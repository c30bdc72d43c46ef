#include "lockstep/study/dealer.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <limits>

namespace lockstep {
namespace {

TrialChoice::Trial mean_over(std::span<const Dealer::Record> seeds, int variant) {
  ValidationScore mean;
  const auto count = static_cast<double>(seeds.size());
  for (const Dealer::Record& seed : seeds) {
    if (seed.result.has_diverged()) return {std::nullopt, seed.result.divergence};
    const std::optional<ValidationScore> own = seed.result.validated.at(variant).score;
    if (!own) return {};
    const auto& [score, metrics] = *own;
    mean.score += score / count;
    mean.metrics.resize(metrics.size());
    for (std::size_t i = 0; i < metrics.size(); ++i)
      mean.metrics[i] = {metrics[i].first, mean.metrics[i].second + metrics[i].second / count};
  }
  return {mean};
}

/// What trials are ranked by: the score, and then the return. A model's score is the same in all
/// its variants, unless that is its return, so the return decides among them.
std::pair<double, double> merit_of(const TrialChoice::Trial& trial) {
  if (!trial.score) return {};
  const Metrics& metrics = trial.score->metrics;
  const auto gain = std::ranges::find(metrics, "log_return", &Metrics::value_type::first);
  return {trial.score->score, gain != metrics.end() ? gain->second : 0};
}

}  // namespace

Dealer::Dealer(const StudyPlan& plan, int schedule_length, bool checks_first, Survey survey)
    : plan_(plan), schedule_length_(schedule_length), survey_(std::move(survey)) {
  for (int index = 0; index < plan.size(); ++index) {
    Record& record =
        records_.emplace_back(Record{plan.member(index), plan.iterations_of(plan.member(index))});
    if (record.member.is_refit) continue;
    record.result = survey_(record.member, record.iterations);
    const bool needs_check =
        checks_first && record.result.iteration > 0 && !record.result.has_diverged();
    // A lone model is scored wherever it stops.
    record.must_be_seen = needs_check || !plan.is_study();
    if (needs_check && plan.is_study()) ++unchecked_;
  }
  for (int stage = 0; stage < plan.stages() && !is_checking(); ++stage) choose_refits(stage);
  fill_queue();
}

void Dealer::set_takers(int takers, int most) {
  takers_ = takers;
  most_ = most;
}

// Members end more or less in their order, so the last are looked at first.
bool Dealer::have_ended(std::span<const Record> records) const {
  return std::ranges::all_of(records.rbegin(), records.rend(), [&](const Record& record) {
    return !record.is_dealt && !record.must_be_seen &&
           (record.result.has_ended() || (!plan_.is_study() && record.result.is_scored));
  });
}

std::span<const Dealer::Record> Dealer::records_of(int stage) const {
  return std::span(records_).subspan(std::size_t{1} * stage * plan_.per_fold(), plan_.per_fold());
}

std::optional<TrialChoice> Dealer::choice(int stage) const {
  const std::size_t seeds = plan_.seeds();
  const std::span records = records_of(stage).first(plan_.trial_count() * seeds);
  if (!have_ended(records)) return std::nullopt;
  TrialChoice choice;
  std::pair<double, double> best;
  for (int number = 0; number < plan_.trial_count(); ++number) {
    for (int variant = 0; variant < plan_.variant_count(); ++variant) {
      const TrialChoice::Trial& trial =
          choice.trials.emplace_back(mean_over(records.subspan(number * seeds, seeds), variant));
      if (!trial.divergence.empty() || (choice.chosen && merit_of(trial) <= best)) continue;
      std::tie(choice.chosen, choice.variant, best) = std::tuple(number, variant, merit_of(trial));
    }
  }
  return choice;
}

bool Dealer::can_score(int stage) const {
  if (is_checking()) return false;
  if (have_ended(records_of(stage))) return true;
  const std::optional<TrialChoice> made = plan_.settings().refit ? choice(stage) : std::nullopt;
  return made && !made->chosen;
}

void Dealer::choose_refits(int stage) {
  if (!plan_.settings().refit || records_of(stage).back().member.trial != Member::kUnchosen) return;
  const std::optional<int> trial = choice(stage).value_or(TrialChoice()).chosen;
  for (int seed = 0; trial && seed < plan_.seeds(); ++seed) {
    Member member = records_of(stage)[*trial * plan_.seeds() + seed].member;
    const int iterations = records_[plan_.index_of(member)].result.chosen_iteration;
    member.is_refit = true;
    records_[plan_.index_of(member)] = {member, iterations, survey_(member, iterations)};
  }
}

// --stop-after counts over the members in order. One that may yet stop early counts in full, so no
// member goes further than it should, and those after it get more once it is known.
void Dealer::fill_queue() {
  const int stop_after = plan_.settings().stop_after;
  std::int64_t left = stop_after > 0 ? stop_after : std::numeric_limits<std::int64_t>::max();
  for (Record& record : records_) {
    const MemberResult& result = record.result;
    const int last =
        is_checking() ? 0 : static_cast<int>(std::clamp<std::int64_t>(left, 0, record.iterations));
    const bool is_over = result.is_finished || result.has_diverged();
    left -= is_over ? result.iteration : record.iterations;
    if (record.is_dealt || record.member.trial == Member::kUnchosen) continue;
    if (!record.must_be_seen && (result.has_ended() || (!is_over && last <= result.iteration)))
      continue;
    const bool sweeps_length = plan_.trials()[record.member.trial].contains("iterations");
    queue_.push_back({record.member, record.iterations, last,
                      sweeps_length ? plan_.iterations_of(record.member) : schedule_length_});
    if (Member chosen = record.member; std::exchange(chosen.is_refit, false))
      queue_.back().choices = records_[plan_.index_of(chosen)].result.choices;
    record.is_dealt = true;
    ++out_;
  }
}

void Dealer::deal_into(std::vector<MemberSpec>& group, std::size_t size) {
  for (auto next = queue_.begin(); next != queue_.end() && group.size() < size;) {
    const bool fits = group.empty() ||
                      plan_.shape_of(next->member.trial) == plan_.shape_of(group[0].member.trial);
    if (fits) group.push_back(*next);
    next = fits ? queue_.erase(next) : next + 1;
  }
}

Assignment Dealer::deal() {
  Assignment assignment;
  // The groups are of one size, and each taker gets as many, so that they all end together.
  if (groups_left_ == 0)
    groups_left_ = std::min(round_up(divide_up(waiting(), most_), takers_), waiting());
  const std::size_t size =
      queue_.empty() ? 0 : std::min(divide_up(waiting(), groups_left_--), most_);
  deal_into(assignment.members, size);
  assignment.outlook = look_past(assignment.members);
  return assignment;
}

Assignment::Outlook Dealer::look_past(std::span<const MemberSpec> dealt) const {
  const TrainSettings& settings = plan_.settings();
  Assignment::Outlook outlook{
      out_ > 0 && plan_.is_study() && (settings.refit || settings.stop_after > 0 || is_checking()),
      queue_.empty() ? plan_.stages() : plan_.stage_of(queue_.front().member)};
  const auto data_of = [&](const MemberSpec& spec) {
    return std::tuple(plan_.stage_of(spec.member), plan_.data_of(spec.member.trial),
                      spec.member.is_refit);
  };
  const auto next = std::ranges::find_if(queue_, [&](const MemberSpec& spec) {
    return std::ranges::find(dealt, data_of(spec), data_of) == dealt.end();
  });
  outlook.has_next = next != queue_.end();
  if (outlook.has_next) outlook.next = next->member;
  return outlook;
}

void Dealer::take_back(const Member& member, MemberResult result) {
  Record& record = records_[plan_.index_of(member)];
  record.result = std::move(result);
  record.is_dealt = false;
  --out_;
  const bool ends_check =
      std::exchange(record.must_be_seen, false) && is_checking() && --unchecked_ == 0;
  if (is_checking()) return;
  for (int stage = 0; stage < plan_.stages(); ++stage) {
    if (ends_check || stage == plan_.stage_of(member)) choose_refits(stage);
  }
  if (queue_.empty()) fill_queue();
}

FoldOutcome Dealer::outcome_of(int stage) const {
  const Member first = records_of(stage).front().member;
  const auto diverged = [&](const std::string& cause, const char* which) {
    if (plan_.size() == 1 && first.surrogate == 0) return Diverged(cause);
    const std::string market =
        first.surrogate > 0 ? fmt::format(" of surrogate {}", first.surrogate) : "";
    return Diverged(cause, fmt::format(" (in {} of fold {}{})", which, first.fold + 1, market));
  };
  TrialChoice made = choice(stage).value_or(TrialChoice());
  if (!made.chosen)
    throw diverged(made.trials.at(0).divergence,
                   plan_.trial_count() > 1 ? "every trial" : "a model");
  FoldOutcome outcome{{first.fold, *made.chosen, made.variant}, std::move(made.trials)};
  for (const Record& record : records_of(stage)) outcome.results.push_back(record.result);
  for (int seed = 0; seed < plan_.seeds(); ++seed) {
    const Member member{first.fold, *made.chosen, seed, plan_.settings().refit, first.surrogate};
    const MemberResult& result = records()[plan_.index_of(member)].result;
    if (result.has_diverged()) throw diverged(result.divergence, "the refit");
    FoldOutcome::Kept& kept =
        outcome.kept.emplace_back(FoldOutcome::Kept{member, result.iteration});
    // A refit has no validation, and keeps the threshold that was chosen there.
    kept.rule = records()[plan_.index_of({first.fold, *made.chosen, seed, false, first.surrogate})]
                    .result.validated.at(made.variant)
                    .rule;
  }
  return outcome;
}

Snapshot FoldOutcome::Kept::model_in(const Snapshot& checkpoint) const {
  Snapshot model = Checkpoint::from(checkpoint).state.model_to_score();
  if (rule) rule->add_to(model);
  return model;
}

void FoldOutcome::Kept::take(Decisions made) {
  decisions = std::move(made);
  decisions.rule = rule.value_or(SignalRule());
}

}  // namespace lockstep
