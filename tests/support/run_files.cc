#include "support/run_files.h"

#include <algorithm>
#include <fstream>
#include <numeric>
#include <sstream>

#include "record/end_mark.h"
#include "record/record_reader.h"

namespace tfeventd::test {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

std::vector<fs::path> event_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().filename().native().find("tfevents") != std::string::npos) {
      files.push_back(entry.path());
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

static bool visit_all(const fs::path& file, const std::function<void(const pb::Event&)>& visit) {
  using Kind = record::Item::Kind;
  record::RecordReader reader(record::file_source(file));
  pb::Event event;
  for (;;) {
    const record::Item item = reader.next();
    if (item.kind == Kind::kEnd || item.kind == Kind::kTornTail) return item.kind != Kind::kEnd;
    if (item.kind == Kind::kCorrupt ||
        !event.ParseFromArray(item.payload.data(), static_cast<int>(item.payload.size())) ||
        (item.offset == 0 && event.file_version() != "brain.Event:2")) {
      throw std::runtime_error(file.string() + " is damaged at " + std::to_string(item.offset));
    }
    if (!event.has_file_version()) visit(event);
  }
}

bool visit_events(const fs::path& file, const std::function<void(const pb::Event&)>& visit) {
  return visit_all(file, [&](const pb::Event& event) {
    if (event.session_log().msg() != record::kFinishMark) visit(event);
  });
}

std::vector<std::string> read_end_marks(const fs::path& folder) {
  std::vector<std::string> marks;
  for (const fs::path& file : event_files(folder)) {
    visit_all(file, [&](const pb::Event& event) {
      const pb::SessionLog& log = event.session_log();
      if (log.status() == pb::SessionLog::STOP) marks.push_back(log.msg());
    });
  }
  return marks;
}

std::vector<pb::Event> read_events(const fs::path& folder) {
  std::vector<pb::Event> events;
  for (const fs::path& file : event_files(folder)) {
    visit_events(file, [&](const pb::Event& event) { events.push_back(event); });
  }
  return events;
}

std::vector<int64_t> read_steps(const fs::path& folder) {
  std::vector<int64_t> steps;
  for (const fs::path& file : event_files(folder)) {
    visit_events(file, [&](const pb::Event& event) {
      if (event.session_log().status() != pb::SessionLog::STOP) steps.push_back(event.step());
    });
  }
  return steps;
}

std::vector<int64_t> steps_below(int64_t count) {
  std::vector<int64_t> steps(static_cast<size_t>(count));
  std::iota(steps.begin(), steps.end(), 0);
  return steps;
}

}  // namespace tfeventd::test
