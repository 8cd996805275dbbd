#include "reading/jobs.h"

#include <numeric>

#include "reading/ending.h"

namespace tfeventd::reading {
namespace {

using Order = std::vector<uint32_t>;

// By the times at which they began to log, as far as those can be believed. Jobs that share a chain
// of files are in its order. So is a file that was made after another though its clock says
// otherwise; names tell that only to the second.
Order in_order(const std::vector<Job>& jobs, const RunFiles& files) {
  Order order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](uint32_t job) { return files[jobs[job].begin.file].rank; });

  std::vector<double> began(jobs.size());
  std::vector<double> began_in_chain(files.size());  // By its first file.
  double latest_opening = 0;
  double latest_beginning = 0;
  for (const uint32_t number : order) {
    const Job& job = jobs[number];
    double& time = began_in_chain[job.chain];
    time = std::max({time, job.opened, job.time().is_known() ? job.time().start : 0});
    if (job.begin == Place{.file = job.chain}) {
      if (job.opened == 0 || job.opened < latest_opening - 1)
        time = std::max(time, latest_beginning);
      latest_opening = std::max(latest_opening, job.opened);
    }
    began[number] = time;
    latest_beginning = std::max(latest_beginning, time);
  }
  std::ranges::stable_sort(order, {}, [&](uint32_t job) { return began[job]; });
  return order;
}

void form_crews(std::vector<Job>& jobs, const Order& order) {
  uint32_t crew = 0;
  Span whole;
  Span middles;
  for (uint32_t position = 0; position < order.size(); ++position) {
    Job& job = jobs[order[position]];
    job.position = job.crew = position;
    const Span& time = job.points;
    if (!time.is_known()) continue;
    if (!whole.holds(time.middle()) && !(time.start < middles.end && middles.start < time.end)) {
      crew = position;
      whole = middles = {};
    }
    job.crew = crew;
    whole = {std::min(whole.start, time.start), std::max(whole.end, time.end)};
    middles = {std::min(middles.start, time.middle()), std::max(middles.end, time.middle())};
  }
}

// As the ranks of one job do. None of them means to hide what another has just logged.
bool resume_alike(const Job& one, const Job& other) {
  return one.purge && other.purge && one.purge->step == other.purge->step;
}

// A purge is made as a job opens the run, and others may come and go before that job's first point.
// `earlier` are the jobs before it that have points. Times in the future are made up, and do not
// tell when a point was logged.
uint32_t position_of_purge(const Job& job, const std::vector<const Job*>& earlier) {
  const double now = wall_time_now();
  uint32_t position = job.position;
  for (auto other = earlier.rbegin(); other != earlier.rend() && job.purge->time > 0; ++other) {
    const double start = (*other)->points.start;
    if (start <= job.purge->time || start >= std::min(job.time().start, now)) break;
    position = (*other)->position;
  }
  return position;
}

Span time_of_purge(const Job& job) {
  const double time = job.purge->time;
  if (time == 0) return {};
  return {std::max(job.time().start, time), std::max(job.time().end, time)};
}

void apply_purges(std::vector<Job>& jobs, const Order& order) {
  std::vector<Cuts::Cut> cuts;
  std::vector<const Job*> by_time;
  std::vector<const Job*> with_points;
  for (const uint32_t number : order) {
    const Job& job = jobs[number];
    if (job.purge) {
      cuts.push_back({position_of_purge(job, with_points), time_of_purge(job), job.purge->step});
      by_time.push_back(&job);
    }
    if (job.points.is_known()) with_points.push_back(&job);
  }
  const auto moment = [](const Job* job) { return job->purge->time; };
  std::ranges::sort(by_time, {}, moment);
  const Cuts purges(std::move(cuts));

  for (Job& job : jobs) {
    const Span time = job.time();
    job.purged_from = purges.lowest_for(job.position, time);
    std::vector<Purge> beside;
    for (auto other = std::ranges::upper_bound(by_time, time.start, {}, moment);
         other != by_time.end() && moment(*other) < time.end; ++other) {
      if (resume_alike(job, **other) || !ran_side_by_side(time, time_of_purge(**other))) continue;
      const Purge& purge = *(*other)->purge;
      while (!beside.empty() && beside.back().step >= purge.step) beside.pop_back();
      beside.push_back(purge);
    }
    job.revised_from = kNoCut;
    if (beside == job.purges_beside) continue;
    for (const auto* list : {&beside, &job.purges_beside}) {
      for (const Purge& purge : *list) job.revised_from = std::min(job.revised_from, purge.step);
    }
    job.purges_beside = std::move(beside);
  }
}

}  // namespace

Order arrange(std::vector<Job>& jobs, const RunFiles& files) {
  Order order = in_order(jobs, files);
  form_crews(jobs, order);
  apply_purges(jobs, order);
  return order;
}

std::optional<double> last_time(const std::vector<Job>& jobs, const Order& order) {
  const Job* last = nullptr;
  for (const uint32_t number : order) {
    const Job& job = jobs[number];
    const bool is_outlasted = last != nullptr && ran_side_by_side(last->time(), job.time()) &&
                              job.time().end < last->time().end;
    if (job.latest_value && !is_outlasted) last = &job;
  }
  if (last != nullptr) return last->latest_value;
  for (const Job& job : jobs) {
    if (job.opened != 0) return job.opened;
  }
  return std::nullopt;
}

}  // namespace tfeventd::reading
