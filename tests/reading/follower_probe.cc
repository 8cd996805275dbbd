// follower_probe LOGDIR: follows the runs there, and looks for news at each line of its input. At
// the end it prints "HOW RUN TAG STEP VALUE" for each point: those that it has kept up to date
// ("live"), each tag's last value ("last"), and what a Reader gives ("scalars" and "read").

#include <tfeventd/reader.h>

#include <iostream>

#include "reading/log_directory.h"
#include "reading/run_summary.h"

namespace tfeventd::reading {
namespace {

const Patterns kAll;
const Listener kSilent;

void print(const char* how, const Folder& run, const std::string& tag, int64_t step, double value) {
  std::cout << how << ' ' << run.name << ' ' << tag << ' ' << step << ' ' << value << '\n';
}

// It reads nothing twice, and looks again only at the points that it is told to.
class Follower {
 public:
  void update(const Folder& run) {
    const auto keep = [this](const Series& series, const RunPoint& point) {
      points_[&series].push_back(point);
    };
    std::optional<std::vector<RunReader::Revision>> revisions;
    while (!reader_ || !(revisions = reader_->read(run.event_files, {keep}))) {
      reader_ = std::make_unique<RunReader>(run.name, kAll, kSilent);
      points_.clear();
    }
    for (const auto& [series, job, from_step] : *revisions) {
      for (RunPoint& point : points_[series]) {
        if (point.job == job && point.step >= from_step) reader_->judge(*series, point);
      }
    }
    summary_ = summarizer_.update(run);
  }

  void print_all(const Folder& run) {
    for (auto& [series, points] : points_) {
      std::erase_if(points, [](const RunPoint& point) { return !point.is_shown; });
      std::ranges::sort(points, &RunPoint::comes_before);
      for (const RunPoint& point : points)
        print("live", run, series->tag, point.step, stored(point));
    }
    for (const TagSummary& tag : summary_.tags) print("last", run, tag.tag, tag.step, tag.last);
  }

 private:
  double stored(const RunPoint& point) const {
    EventReader events("", kAll, kSilent);
    events.open(reader_->file(point.place), point.place.offset);
    return events.next() ? events.readings()[point.place.value].number.value() : NAN;
  }

  std::unique_ptr<RunReader> reader_;
  std::map<const Series*, std::vector<RunPoint>> points_;
  Summarizer summarizer_{kAll, kSilent};
  RunSummary summary_;
};

void follow(const char* logdir) {
  std::map<std::string, Follower> followers;
  std::vector<Folder> runs;
  for (std::string line; std::getline(std::cin, line); std::cout << '\n' << std::flush) {
    runs = list_folders(logdir, kSilent);
    for (const Folder& run : runs) followers[run.name].update(run);
  }
  for (const Folder& run : runs) {
    followers[run.name].print_all(run);
    const Reader reader(run.path, {.on_warning = [](std::string_view) {}});
    for (const auto& [tag, points] : reader.scalars()) {
      for (const auto& point : points) print("scalars", run, tag, point.step, point.value);
      for (const auto& point : reader.read<double>(tag))
        print("read", run, tag, point.step, point.value);
    }
  }
}

}  // namespace
}  // namespace tfeventd::reading

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  tfeventd::reading::follow(argv[1]);
}
