// history_bench FOLDER RUNS JOBS TAGS STEPS HOW: writes the event files of runs whose jobs each log
// STEPS steps of TAGS scalars to a file of their own. HOW they follow each other:
//
//   resume   each goes back by half of its steps, and every second one purges them
//   beside   all run at once, and take turns
//   rotate   they are one job, in that many files

#include <filesystem>
#include <fstream>
#include <protozero/pbf_writer.hpp>

#include "record/record.h"
#include "record/version_marks.h"
#include "tfeventd/events.pb.h"

namespace tfeventd {
namespace {

struct History {
  int64_t jobs;
  int64_t tags;
  int64_t steps;
  std::string how;
};

std::string file_name(int64_t job) {
  return "events.out.tfevents." + std::to_string(1'700'000'000 + job);
}

void write_job(const std::filesystem::path& run, const History& history, int64_t job) {
  const bool is_beside = history.how == "beside";
  const int64_t first = job * (history.how == "resume" ? history.steps / 2 : history.steps);
  const auto time_of = [&](int64_t count) {
    return 1.7e9 + static_cast<double>(is_beside ? count * history.jobs + job
                                                 : job * history.steps + count);
  };
  std::ofstream file(run / file_name(job), std::ios::binary);
  std::string bytes;
  pb::Event event;
  event.set_wall_time(time_of(0));
  event.set_file_version("brain.Event:2");
  std::string version = event.SerializeAsString();
  if (history.how == "rotate" && job > 0) {
    protozero::pbf_writer fields(version);
    protozero::pbf_writer(fields, record::version::kSourceMetadata)
        .add_string(record::version::kContinues, file_name(job - 1));
  }
  record::append(bytes, version);
  if (history.how == "resume" && job % 2 == 1) {
    event.set_step(first);
    event.mutable_session_log()->set_status(pb::SessionLog::START);
    record::append(bytes, event.SerializeAsString());
  }
  pb::Summary::Value& value = *event.mutable_summary()->add_value();
  for (int64_t count = 0; count < history.steps; ++count) {
    event.set_step(is_beside ? count * history.jobs + job : first + count);
    event.set_wall_time(time_of(count));
    value.set_simple_value(static_cast<float>(count % 97));
    for (int64_t tag = 0; tag < history.tags; ++tag) {
      value.set_tag("train/metric_" + std::to_string(tag));
      record::append(bytes, event.SerializeAsString());
    }
    file << std::exchange(bytes, {});
  }
  file.close();
  if (!file) throw std::runtime_error("cannot write to " + run.native());
}

}  // namespace
}  // namespace tfeventd

int main(int argc, char** argv) {
  if (argc != 7) return 2;
  const tfeventd::History history{std::stoll(argv[3]), std::stoll(argv[4]), std::stoll(argv[5]),
                                  argv[6]};
  for (int64_t number = 0; number < std::stoll(argv[2]); ++number) {
    const auto run = std::filesystem::path(argv[1]) / ("run" + std::to_string(number));
    std::filesystem::create_directories(run);
    for (int64_t job = 0; job < history.jobs; ++job) tfeventd::write_job(run, history, job);
  }
}
