#include "reading/copying/copy.h"
#include "reading/copying/loader_check.h"
#include "reading/copying/one_job.h"
#include "reading/copying/sorter.h"
#include "reading/copying/thinner.h"
#include "reading/run_reader.h"

namespace tfeventd::reading {
namespace {

using Verdict = Thinner::Verdict;

// A point of a tag whose points are not stored in the order of their steps.
struct Stray {
  bool operator<(const Stray& other) const {
    if (point.step != other.point.step || series == other.series) {
      return is_earlier_by_step(point, other.point);
    }
    return series < other.series;
  }

  RunPoint point;
  uint32_t series;
  // Of its value in the scratch file.
  uint32_t size;
  uint64_t offset;
};

// The tags that are in order stay where they are, and the others follow them.
class ThinnedCopy {
 public:
  ThinnedCopy(const Folder& run, const Thinning& thinning, const Listener& listener)
      : thinning_(thinning), reader_(run.name, all_, listener, loader_check()) {
    again_.advance = listener.advance;
    again_.damage = [&listener](const Damage& found) {
      if (found.is_passing()) listener.damage(found);
    };
    reader_.read(run.event_files, {});
    for (size_t index = 0; index < events_.tags().size(); ++index) {
      const Series& series = events_.tags()[index];
      tags_.push_back({series.kind != Kind::kGraph && thinning.dropped.match(series.tag)});
    }
  }

  void write_to(const OneJob::Write& write) {
    OneJob job(reader_.way_to_parent(), reader_.ending(), write);
    count(job);
    if (thinning_.keeps_spikes) study_spikes();
    job.begin();
    write_in_place(job);
    write_strays(job);
    job.finish();
  }

 private:
  struct Tag {
    bool is_dropped;
    Thinner thinner;
  };

  // Null for a value that is not thinned: it stays or goes whatever the others do.
  Thinner* thinner_of(const RunPoint& point) {
    const Reading& reading = events_.readings()[point.place.value];
    Tag& tag = tags_[reading.series->index];
    const Kind kind = reading.series->kind;
    const bool is_thinned = point.is_shown && reading.is_point() && !tag.is_dropped &&
                            kind != Kind::kHParams && kind != Kind::kGraph;
    return is_thinned ? &tag.thinner : nullptr;
  }

  void count(OneJob& job) {
    const auto visit = [&](uint32_t /*job*/, std::span<const RunPoint> points) {
      job.study(events_);
      for (const RunPoint& point : points) {
        if (Thinner* thinner = thinner_of(point)) thinner->count(point);
      }
    };
    reader_.replay(visit, again_);
    for (Tag& tag : tags_) tag.thinner.plan(thinning_.max_points, thinning_.keeps_spikes);
  }

  void study_spikes() {
    const auto visit = [&](uint32_t /*job*/, std::span<const RunPoint> points) {
      for (const RunPoint& point : points) {
        Thinner* thinner = thinner_of(point);
        if (thinner != nullptr && thinner->came_in_order()) thinner->study(point);
      }
    };
    reader_.replay(visit, again_);
  }

  void write_in_place(OneJob& job) {
    std::vector<OneJob::Kept> kept;
    const auto visit = [&](uint32_t /*job*/, std::span<const RunPoint> points) {
      if (points.empty()) {
        if (!is_dropped_run_metadata()) job.add_mark(events_.event(), events_.record());
        return;
      }
      kept.clear();
      for (const RunPoint& point : points) {
        const Reading& reading = events_.readings()[point.place.value];
        const Verdict verdict = choose_in_place(reading, point);
        if (verdict == Verdict::kLeave) continue;
        kept.push_back(
            {reading.series, reading.value, point.role, verdict == Verdict::kKeepAsSuperseded});
      }
      job.add_values(events_.event(), events_.record(), kept);
    };
    reader_.replay(visit, again_);
  }

  Verdict choose_in_place(const Reading& reading, const RunPoint& point) {
    const size_t series = reading.series->index;
    Thinner* thinner = thinner_of(point);
    if (thinner == nullptr) {
      return point.is_shown && !tags_[series].is_dropped ? Verdict::kKeep : Verdict::kLeave;
    }
    if (thinner->came_in_order()) return thinner->choose(point);
    const std::string_view value = reading.value->serialized;
    strays_.add({point, static_cast<uint32_t>(series), static_cast<uint32_t>(value.size()),
                 stray_values_.size()});
    stray_values_.append(value);
    return Verdict::kLeave;
  }

  bool is_dropped_run_metadata() const {
    const std::string_view metadata = events_.event().run_metadata;
    return !metadata.empty() && thinning_.dropped.match(summary::Message(metadata).string(
                                    summary::schema::run_metadata::kTag));
  }

  void write_strays(OneJob& job) {
    if (thinning_.keeps_spikes) {
      strays_.for_each([&](const Stray& stray) { tags_[stray.series].thinner.study(stray.point); });
    }
    std::string value;
    summary::StoredEvent event;
    strays_.for_each([&](const Stray& stray) {
      const Verdict verdict = tags_[stray.series].thinner.choose(stray.point);
      if (verdict == Verdict::kLeave) return;
      value.resize(stray.size);
      stray_values_.read(stray.offset, value);
      const std::string record = event_of(stray.point.wall_time, stray.point.step, value);
      event.decode(record);
      const OneJob::Kept kept{&events_.tags()[stray.series], &event.values.at(0), stray.point.role,
                              verdict == Verdict::kKeepAsSuperseded};
      job.add_values(event, record, {&kept, 1});
    });
  }

  const Thinning& thinning_;
  const Patterns all_;
  RunReader reader_;
  const EventReader& events_ = reader_.events();
  Listener again_;
  std::vector<Tag> tags_;  // By series.
  Sorter<Stray> strays_;
  ScratchFile stray_values_;
};

}  // namespace

void copy_thinned(const Folder& run, const Thinning& thinning, const Listener& listener,
                  const std::function<void(std::string_view)>& write) {
  ThinnedCopy(run, thinning, listener).write_to(write);
}

uint64_t passes_for(const Thinning& thinning) {
  return thinning.keeps_spikes ? 4 : 3;
}

}  // namespace tfeventd::reading
