#include "reading/run_reader.h"

#include "text/quote.h"

namespace tfeventd::reading {
namespace {

using Role = RunPoint::Role;

// 0 for one that says nothing.
double known_time(double wall_time) {
  return wall_time > 0 && wall_time < HUGE_VAL ? wall_time : 0;
}

void note_record(Job& job, double wall_time) {
  job.latest_record = std::max(job.latest_record, known_time(wall_time));
  if (job.opened != 0) return;
  job.opened = job.latest_record;
  job.pace.open_at(job.opened);
}

}  // namespace

std::optional<std::vector<RunReader::Revision>> RunReader::read(
    const std::vector<ListedFile>& files, const Sink& sink) {
  if (!files_.update(files)) return std::nullopt;
  bool has_news = false;
  try {
    for (const uint32_t chain : files_.chains()) has_news = read_chain(chain, sink) || has_news;
  } catch (const Placeholders::TooLate&) {
    return std::nullopt;
  }
  tags_.resize(events_.tags().size());  // An event that was rejected may have added some.
  return has_news ? settle(sink) : std::vector<Revision>();
}

// Returns whether it has found anything.
bool RunReader::read_chain(uint32_t first_file, const Sink& sink) {
  auto [entry, has_news] =
      chains_.try_emplace(first_file, Chain{static_cast<uint32_t>(jobs_.size()), first_file});
  Chain& chain = entry->second;
  if (has_news) jobs_.push_back({.chain = first_file, .begin = {.file = first_file}});
  const auto release = [&](const Series& series, RunPoint& point) {
    take_point(series, point, sink);
  };
  placeholders_.enter(chain.context);
  for (;; chain.file = files_[chain.file].next) {
    RunFiles::File& file = files_[chain.file];
    if (file.done != file.listed.bytes) {
      for (events_.open(file.listed, file.done); events_.next(); has_news = true) {
        if (sink.event) sink.event(chain.file);
        events_.readings().empty() ? take_mark(chain) : take_values(chain, sink, release);
      }
      file.done = events_.done();
    }
    jobs_[chain.job].end = {.file = chain.file, .offset = file.done};
    if (file.next == RunFiles::kNone) break;
  }
  placeholders_.leave(release);
  return has_news;
}

inline void RunReader::take_values(Chain& chain, const Sink& sink, const auto& release) {
  if (jobs_[chain.job].is_over) begin_job(chain);
  Job& job = jobs_[chain.job];
  job.is_finished = false;
  job.latest_value = events_.event().wall_time;
  note_record(job, events_.event().wall_time);
  job.pace.log_at(known_time(events_.event().wall_time));
  for (const Reading& reading : events_.readings()) {
    const Series& series = *reading.series;
    if (series.index >= tags_.size()) tags_.resize(series.index + 1);
    tags_[series.index].points += reading.is_point();
    if (series.kind == Kind::kHParams) {
      placeholders_.take_hparams(reading, events_.tags());
      if (sink.hparams) sink.hparams(reading);
    } else if (reading.is_point()) {
      if (series.kind == Kind::kText && sink.text) sink.text(reading);
      describe(reading, chain.file, chain.job,
               placeholders_.take_point(reading, chain.job, release));
    } else {
      placeholders_.take_other();
    }
  }
}

inline void RunReader::describe(const Reading& reading, uint32_t file, uint32_t job,
                                RunPoint& point) const {
  point.place = {file, static_cast<uint32_t>(&reading - events_.readings().data()),
                 events_.offset()};
  point.step = reading.step;
  point.wall_time = std::isnan(reading.wall_time) ? 0 : reading.wall_time;
  point.number = reading.number.value_or(0);
  point.job = job;
  point.has_number = reading.number.has_value();
  point.is_superseded = reading.value->is_superseded;
}

void RunReader::take_mark(Chain& chain) {
  const summary::StoredEvent& event = events_.event();
  Mark mark(event);
  if (mark.kind == Mark::Kind::kEnd) return take_end(jobs_[chain.job], std::move(mark));
  if (!mark.way_to_parent.empty()) way_to_parent_ = mark.way_to_parent;
  if (mark.continues) {
    jobs_[chain.job].marks_end = mark.marks_end;
    return;
  }
  placeholders_.take_other();

  const Job& before = jobs_[chain.job];
  const bool has_logged = before.latest_value || before.is_over;
  if (mark.kind == Mark::Kind::kVersion && (has_logged || before.purge || !before.ends.empty())) {
    begin_job(chain);
  } else if (mark.kind == Mark::Kind::kPurge && has_logged) {
    begin_job(chain);
    jobs_[chain.job].takes_over = true;
  }
  Job& job = jobs_[chain.job];
  note_record(job, event.wall_time);
  if (mark.kind == Mark::Kind::kVersion) job.marks_end = mark.marks_end;
  if (mark.is_rejoined) job.is_rejoined = true;
  if (mark.kind == Mark::Kind::kPurge) {
    job.purge = {std::min(event.step, job.purge ? job.purge->step : event.step),
                 known_time(event.wall_time)};
  }
}

// It is no part of the job's time, and does not come between the records of those that go on.
void RunReader::take_end(Job& job, Mark mark) {
  job.ends.push_back({mark.state, std::move(mark.cause), known_time(events_.event().wall_time),
                      mark.is_set_aside});
  if (mark.is_set_aside) return;
  if (mark.state == RunState::kFinished) {
    job.is_finished = true;
  } else if (!mark.others_go_on) {
    job.is_over = true;
    placeholders_.take_other();
  }
}

void RunReader::begin_job(Chain& chain) {
  const Place here{.file = chain.file, .offset = events_.offset()};
  jobs_[chain.job].end = here;
  const Job& before = jobs_[chain.job];
  jobs_.push_back({.chain = before.chain, .begin = here, .marks_end = before.marks_end});
  chain.job = static_cast<uint32_t>(jobs_.size() - 1);
}

inline void RunReader::take_point(const Series& series, RunPoint& point, const Sink& sink) {
  Tag& tag = tags_[series.index];
  if (point.role != Role::kPoint) return series.is_chosen ? take_placeholder(tag, point) : void();
  Job& job = jobs_[point.job];
  job.points.take_in(known_time(point.wall_time));
  if (series.kind == Kind::kScalar) {
    job.lowest_step = std::min(job.lowest_step, point.step);
    job.highest_step = std::max(job.highest_step, point.step);
  }
  if (!job.has_curve) look_for_curve(series, point);
  if (!series.is_chosen) return;
  tag.tracks.add(point, job);
  if (sink.point) sink.point(series, point);
}

void RunReader::look_for_curve(const Series& series, const RunPoint& point) {
  int64_t& step = lone_steps_.try_emplace({point.job, series.index}, point.step).first->second;
  if (std::exchange(step, point.step) >= point.step) return;
  jobs_[point.job].has_curve = true;
  lone_steps_.erase(lone_steps_.lower_bound({point.job, 0}),
                    lone_steps_.lower_bound({point.job + 1, 0}));
}

void RunReader::take_placeholder(Tag& tag, RunPoint& point) {
  if (!tag.stand_ins) tag.stand_ins = std::make_unique<StandIns>();
  tag.stand_ins->roles[point.place] = point.role;
  if (point.role == Role::kStandIn && tag.tracks.empty()) tag.stand_ins->waiting.push_back(point);
}

std::vector<RunReader::Revision> RunReader::settle(const Sink& sink) {
  order_ = arrange(jobs_, files_);
  std::vector<Revision> revisions;
  for (size_t index = 0; index < tags_.size(); ++index) {
    const Series& series = events_.tags()[index];
    const auto revise = [&](uint32_t job, int64_t step) {
      revisions.push_back({&series, job, step});
    };
    Tag& tag = tags_[index];
    tag.tracks.settle(jobs_, revise);
    if (!tag.stand_ins) continue;

    StandIns& stand_ins = *tag.stand_ins;
    if (!tag.tracks.empty()) {
      std::exchange(stand_ins.tracks, {}).revise_all(revise);
      stand_ins.waiting.clear();
    }
    for (RunPoint& point : std::exchange(stand_ins.waiting, {})) {
      stand_ins.tracks.add(point, jobs_[point.job]);
      if (sink.point) sink.point(series, point);
    }
    stand_ins.tracks.settle(jobs_, revise);
  }
  return revisions;
}

void RunReader::judge(const Series& series, RunPoint& point) const {
  point.is_shown = false;
  if (point.role == Role::kPlaceholder) return;
  const Tag& tag = tags_[series.index];
  (point.role == Role::kPoint ? tag.tracks : tag.stand_ins->tracks).judge(point, jobs_[point.job]);
}

// `course` is that of the point's tag, with the job that it is of.
void RunReader::judge_again(const Series& series, RunPoint& point,
                            std::pair<uint32_t, Course>& course) const {
  const Tag& tag = tags_[series.index];
  if (tag.stand_ins) {
    const auto role = tag.stand_ins->roles.find(point.place);
    if (role != tag.stand_ins->roles.end()) point.role = role->second;
  }
  judge(series, point);
  if (point.role != (tag.tracks.empty() ? Role::kStandIn : Role::kPoint)) return;
  if (course.first != point.job) course = {point.job, {}};
  point.is_lone = course.second.go_to(point.step);
}

void RunReader::replay(const Visit& visit, const Listener& listener,
                       const std::function<bool(uint32_t job)>& wants) {
  std::vector<std::pair<uint32_t, Course>> courses(tags_.size());
  std::vector<RunPoint> points;
  const auto take_event = [&](uint32_t file, uint32_t job) {
    points.clear();
    for (const Reading& reading : events_.readings()) {
      const Series& series = *reading.series;
      if (series.index >= tags_.size()) {
        throw Error(Error::Code::kSystem, text::quote(files_[file].listed.path.native()) +
                                              " was replaced while it was read: try again");
      }
      describe(reading, file, job, points.emplace_back());
      if (series.is_chosen && reading.is_point() && series.kind != Kind::kHParams) {
        judge_again(series, points.back(), courses[series.index]);
      }
    }
    visit(job, points);
  };

  for (const uint32_t job : order_) {
    if (wants && !wants(job)) continue;
    const Place& end = jobs_[job].end;
    for (Place at = jobs_[job].begin;; at = {.file = files_[at.file].next}) {
      const bool is_last = at.file == end.file;
      const RunFiles::File& file = files_[at.file];
      events_.open({file.listed.path, is_last ? end.offset : file.done}, at.offset, &listener);
      while (events_.next()) take_event(at.file, job);
      if (is_last) break;
    }
  }
}

bool RunReader::has_only_single_points() const {
  return std::ranges::all_of(tags_, [](const Tag& tag) { return tag.points <= 1; });
}

}  // namespace tfeventd::reading
