#include "torture/audit.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include "record/end_mark.h"
#include "support/run_files.h"
#include "torture/contents.h"

namespace tfeventd::torture {
namespace {

namespace fs = std::filesystem;

// Which of one stream's steps the files hold.
class Seen {
 public:
  explicit Seen(const Stream& stream)
      : stream_(&stream), steps_(static_cast<size_t>(stream.begun)) {}

  void add(int64_t step, Findings& findings) {
    const auto index = static_cast<size_t>(step);
    if (index >= steps_.size()) {
      ++findings.wrong;
    } else if (steps_[index]) {
      ++findings.doubled;
    } else {
      steps_[index] = true;
      if (std::exchange(latest_, step) > step) ++findings.out_of_order;
    }
  }

  void count_missing(Findings& findings) const {
    for (size_t step = 0; std::cmp_less(step, stream_->returned.load()); ++step) {
      if (!steps_[step]) ++(stream_->may_be_missing[step] ? findings.unconfirmed : findings.lost);
    }
  }

 private:
  const Stream* stream_;
  std::vector<bool> steps_;
  int64_t latest_ = -1;
};

bool is_by_socket(size_t stream) {
  return stream % kStreamsPerJob == kSocketStream;
}

// The dead job that `event` names, if it is a mark that belongs into `run`.
std::optional<size_t> job_marked_by(const pb::Event& event, const std::string& run,
                                    const Ledger& ledger) {
  const auto is_named = [&](const JobState& job) {
    return job.died_as != 0 && event.session_log().status() == pb::SessionLog::STOP &&
           event.session_log().msg().starts_with(std::string(record::kDeathMark) + ": process " +
                                                 std::to_string(job.died_as) + ' ');
  };
  const auto job =
      static_cast<size_t>(std::ranges::find_if(ledger.jobs, is_named) - ledger.jobs.begin());
  for (size_t i = 0; job < kMostJobs && i < kRunsPerJob; ++i) {
    if (run == run_of(job * kStreamsPerJob + i)) return job;
  }
  return std::nullopt;
}

void audit_events(const fs::path& logdir, const Ledger& ledger, Findings& findings) {
  std::vector<Seen> streams(ledger.streams.begin(), ledger.streams.end());
  for (const auto& folder : fs::directory_iterator(logdir)) {
    const std::string run = folder.path().filename();
    std::bitset<kMostJobs> jobs_seen;
    std::bitset<kMostJobs> jobs_marked;
    const auto follows_successor = [&](size_t job) {
      const size_t successor = ledger.jobs[job].successor;
      return successor != 0 && jobs_seen[successor];
    };
    const auto check_mark = [&](const pb::Event& event) {
      const std::optional<size_t> job = job_marked_by(event, run, ledger);
      ++(!job                      ? findings.wrong
         : jobs_marked[*job]       ? findings.doubled
         : follows_successor(*job) ? findings.out_of_order
                                   : findings.death_marks);
      if (job) jobs_marked.set(*job);
    };
    const auto check = [&](const pb::Event& event) {
      if (event.has_session_log()) return check_mark(event);
      const pb::Summary::Value& value = event.summary().value().at(0);
      const size_t stream = std::stoul(value.tag());
      ++findings.events;
      findings.socket_events += is_by_socket(stream);
      if (run != run_of(stream) || !has_right_contents(value, stream, event.step())) {
        ++findings.wrong;
        return;
      }
      streams.at(stream).add(event.step(), findings);
      const size_t job = stream / kStreamsPerJob;
      jobs_seen.set(job);
      // Its socket is a client of its own, which the mark does not wait for.
      if (follows_successor(job) || (jobs_marked[job] && !is_by_socket(stream)))
        ++findings.out_of_order;
    };
    for (const auto& file : test::event_files(folder)) {
      if (test::visit_events(file, check)) ++findings.torn_files;
    }
  }
  for (const Seen& seen : streams) seen.count_missing(findings);
}

// A file that is there must be whole, even if its call never returned.
void audit_side_files(const fs::path& folder, const Ledger& ledger, Findings& findings) {
  for (size_t number = 0; number < ledger.side_files.size(); ++number) {
    const Stream& stream = ledger.side_files[number];
    Seen seen(stream);
    for (int64_t step = 0; step < stream.begun; ++step) {
      const fs::path file = folder / side_file_path(number, step);
      if (!fs::exists(file)) continue;
      ++findings.side_files;
      seen.add(step, findings);
      if (test::read_file(file) != side_file_contents(number, step)) ++findings.wrong;
    }
    seen.count_missing(findings);
  }
}

void audit_index(const fs::path& folder, const Ledger& ledger, Findings& findings) {
  std::vector<Seen> streams(ledger.side_files.begin(), ledger.side_files.end());
  std::istringstream lines(test::read_file(folder / kSideFileIndex));
  for (std::string line; std::getline(lines, line);) {
    size_t stream = 0;
    int64_t step = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): checked by writing it again.
    std::sscanf(line.c_str(), "side/%zu-%" SCNd64, &stream, &step);
    if (lines.eof() || line != side_file_path(stream, step)) {
      ++findings.wrong;
    } else {
      streams.at(stream).add(step, findings);
    }
  }
  for (const Seen& seen : streams) seen.count_missing(findings);
}

}  // namespace

void audit(const fs::path& logdir, const Ledger& ledger, Findings& findings) {
  audit_events(logdir, ledger, findings);
  audit_side_files(logdir / run_of(0), ledger, findings);
  audit_index(logdir / run_of(0), ledger, findings);
}

}  // namespace tfeventd::torture
