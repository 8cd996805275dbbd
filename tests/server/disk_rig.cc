#include "server/disk_rig.h"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>

#include "record/end_mark.h"
#include "record/record_reader.h"

namespace tfeventd::test {
namespace {

class Sink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit Sink(Messages& messages) : messages_(messages) {}

 private:
  void sink_it_(const spdlog::details::log_msg& line) override {
    if (line.level >= spdlog::level::warn)
      messages_.add({line.payload.data(), line.payload.size()});
  }
  void flush_() override {}

  Messages& messages_;
};

}  // namespace

void Messages::add(std::string_view message) {
  const std::lock_guard lock(mutex_);
  all_.emplace_back(message);
}

std::vector<std::string> Messages::containing(std::string_view text) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> found = all_;
  std::erase_if(found, [&](const std::string& line) { return line.find(text) == line.npos; });
  return found;
}

void Gate::pass() {
  std::unique_lock lock(mutex_);
  ++visitors_;
  // Bounded, so that a test that has failed can end.
  changed_.wait_for(lock, std::chrono::seconds(90), [this] { return open_; });
}

void Gate::open() {
  const std::lock_guard lock(mutex_);
  open_ = true;
  changed_.notify_all();
}

void Gate::await_visitors(size_t count) {
  wait_until("a call to stall", [&] {
    const std::lock_guard lock(mutex_);
    return visitors_ >= count;
  });
}

Settings Rig::settings() {
  return {.logdir = "/logs", .sync_interval = std::chrono::hours(1)};
}

Rig::Rig(store::Disk& disk, Settings settings) : disk_(disk), settings_(std::move(settings)) {
  spdlog::default_logger()->sinks() = {std::make_shared<Sink>(log)};
  settings_.socket = folder_.path() / "socket";
  restart();
}

void Rig::restart() {
  server_.emplace(settings_, disk_, supervisor_);
  drained_ = std::async(std::launch::async, [this] { return server_->run(); });
}

Rig::~Rig() {
  if (drained_.valid()) stop();
  server_.reset();
  spdlog::default_logger()->sinks().clear();
}

Writer Rig::writer(const std::string& run, Options options, int process, std::string_view parent) {
  options.socket = folder_.path().string() + std::string(static_cast<size_t>(process), '/');
  options.socket += "/socket";
  options.on_warning = [this](std::string_view message) { warnings.add(message); };
  return Writer::for_run(run, std::move(options), parent);
}

bool Rig::stop() {
  server_->stop();
  return drained_.get();
}

std::string Rig::held_up(const std::string& run) const {
  const pb::Status now = status();
  for (const pb::Status::Run& entry : now.runs()) {
    if (entry.name() == run) return entry.held_up();
  }
  return "";
}

void log_steps(Writer& writer, int64_t first, int64_t end) {
  for (int64_t step = first; step < end; ++step) {
    writer.scalar("loss", static_cast<double>(step), step);
  }
}

std::string noise(size_t bytes) {
  std::string all(bytes, '\0');
  std::ranges::generate(all, [random = std::minstd_rand(1)]() mutable { return random(); });
  return all;
}

void log_large(Writer& writer, int64_t step, size_t bytes) {
  pb::Event event;
  event.set_step(step);
  event.set_graph_def(noise(bytes));
  writer.event(event.SerializeAsString());
}

FaultDisk::Contents files_of(const FaultDisk::Contents& disk, const std::string& run) {
  const std::string start = "/logs/" + run + "/events.out.tfevents.";
  return {disk.lower_bound(start), disk.lower_bound(start + "~")};
}

std::vector<int64_t> steps_of(const FaultDisk::Contents& disk, const std::string& run) {
  std::vector<int64_t> steps;
  pb::Event event;
  for (const auto& [path, bytes] : files_of(disk, run)) {
    record::RecordReader reader(record::memory_source(bytes));
    for (record::Item item; (item = reader.next()).kind == record::Item::Kind::kRecord;) {
      if (!event.ParseFromArray(item.payload.data(), static_cast<int>(item.payload.size())) ||
          event.has_file_version() != (item.offset == 0)) {
        throw std::runtime_error(path + " is no version record and then events");
      }
      const bool is_finish = event.session_log().msg() == record::kFinishMark;
      if (item.offset > 0 && !is_finish) steps.push_back(event.step());
    }
  }
  return steps;
}

}  // namespace tfeventd::test
