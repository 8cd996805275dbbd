#include "reading/ending.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "reading/jobs.h"

namespace tfeventd {

std::string_view name_of(RunState state) {
  constexpr std::array kNames{"unknown", "running", "silent", "finished", "failed", "killed"};
  return kNames.at(static_cast<size_t>(state));
}

namespace reading {
namespace {

// A job that logs no curve, as most ranks do, was there from its opening to its end.
Span life_of(const Job& job) {
  if (job.has_curve && job.points.is_known()) return job.points;
  Span life = job.points;
  life.take_in(job.opened);
  for (const Job::End& end : job.ends) life.take_in(end.time);
  return life;
}

bool lived_side_by_side(const Job& one, const Job& other) {
  return ran_side_by_side(life_of(one), life_of(other));
}

struct Standing {
  const Job* job;
  Ending ending;
};

// The latest job that has a curve replaces those that came before it. The rest stand, in order.
std::vector<Standing> standing_jobs(std::span<const Job> jobs, std::span<const uint32_t> order) {
  const Job* trained = nullptr;
  uint32_t taken_over = 0;
  for (const uint32_t number : order) {
    if (jobs[number].has_curve) trained = &jobs[number];
    if (jobs[number].takes_over || jobs[number].is_rejoined) taken_over = jobs[number].position;
  }
  std::vector<Standing> standing;
  for (const uint32_t number : order) {
    const Job& job = jobs[number];
    if (trained && job.position < trained->position && !lived_side_by_side(job, *trained)) continue;
    Ending ending = ending_of(job);
    const bool says_nothing = ending.stored == RunState::kUnknown && !job.latest_value;
    const bool has_handed_over =
        ending.stored == RunState::kRunning && job.position + 1 == taken_over;
    if (!says_nothing && !has_handed_over) standing.push_back({&job, std::move(ending)});
  }
  return standing;
}

// That of the latest job that has died, or of the one beside it that died first.
const Ending* death_among(const std::vector<Standing>& standing) {
  const Standing* latest = nullptr;
  for (const Standing& one : standing) {
    if (one.ending.has_died()) latest = &one;
  }
  if (latest == nullptr) return nullptr;
  const Ending* first = &latest->ending;
  for (const auto& [job, ending] : standing) {
    const bool is_earlier = ending.has_died() && ending.time < first->time;
    if (is_earlier && lived_side_by_side(*job, *latest->job)) first = &ending;
  }
  return first;
}

// A job with a curve has a pace of its own to keep. The others are silent only when all are.
std::optional<Ending> running_among(const std::vector<Standing>& standing) {
  std::optional<Ending> running;
  double first = HUGE_VAL;
  for (const auto& [job, ending] : standing) {
    if (ending.stored != RunState::kRunning) continue;
    if (!running) running = ending;
    running->time = std::max(running->time, ending.time);
    running->silent_from = std::max(running->silent_from, ending.silent_from);
    if (job->has_curve) first = std::min(first, ending.silent_from);
  }
  if (running) running->silent_from = std::min(running->silent_from, first);
  return running;
}

Ending worst_among(const std::vector<Standing>& standing) {
  if (const Ending* death = death_among(standing)) return *death;
  if (const std::optional<Ending> running = running_among(standing)) return *running;
  if (standing.empty()) return {};
  const bool is_in_doubt = std::ranges::any_of(standing, [&](const Standing& one) {
    return one.ending.stored == RunState::kUnknown && one.job->has_curve &&
           standing.back().job->has_curve;
  });
  return is_in_doubt ? Ending() : standing.back().ending;
}

}  // namespace

Ending ending_of(const Job& job) {
  const Job::End* death = nullptr;
  for (const Job::End& end : job.ends) {
    if (end.state == RunState::kFinished || end.is_set_aside) continue;
    if (death == nullptr || end.time < death->time) death = &end;
  }
  if (death != nullptr) return {death->state, death->cause, death->time};
  if (job.is_finished) return {.stored = RunState::kFinished, .time = job.ends.back().time};
  if (job.marks_end)
    return {.stored = RunState::kRunning,
            .time = job.pace.latest(),
            .silent_from = job.pace.silent_from()};
  return {};
}

Ending ending_of(std::span<const Job> jobs, std::span<const uint32_t> order) {
  Ending ending = worst_among(standing_jobs(jobs, order));
  for (const uint32_t number : order) {
    const Job& job = jobs[number];
    if (job.has_curve && job.points.is_known()) ending.curve_began = job.points.start;
  }
  return ending;
}

void join_endings(std::span<Ending* const> family) {
  const Ending latest = *std::ranges::max(family, {}, &Ending::curve_began);
  double silent_from = 0;
  for (Ending* ending : family) {
    const bool is_replaced = (ending->has_died() || ending->stored == RunState::kRunning) &&
                             ending->time < latest.curve_began;
    if (is_replaced && latest.stored != RunState::kUnknown) *ending = latest;
    silent_from = std::max(silent_from, ending->silent_from);
  }
  for (Ending* ending : family) {
    if (ending->stored == RunState::kRunning) ending->silent_from = silent_from;
  }
}

Ending worse_of(const Ending& one, const Ending& other) {
  if (one.has_died() && other.has_died()) return other.time < one.time ? other : one;
  if (one.has_died() || other.has_died()) return one.has_died() ? one : other;
  if (one.stored == RunState::kRunning || other.stored == RunState::kRunning) {
    return one.silent_from < other.silent_from ? other : one;
  }
  return one.stored == RunState::kUnknown ? one : other;
}

double wall_time_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace reading
}  // namespace tfeventd
