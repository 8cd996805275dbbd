// large_event_bench tfeventd|append LOGDIR EVENTS

#include <fcntl.h>
#include <tfeventd/writer.h>
#include <unistd.h>

#include <random>
#include <stdexcept>
#include <string>

#include "os/fd.h"
#include "record/record.h"
#include "stopwatch.h"
#include "tfeventd/events.pb.h"

namespace tfeventd::bench {
namespace {

std::string image_event() {
  std::string noise(size_t{1} << 20, '\0');
  std::ranges::generate(noise, [random = std::mt19937(1)]() mutable { return random(); });
  pb::Event event;
  event.set_wall_time(1);
  pb::Summary::Value* value = event.mutable_summary()->add_value();
  value->set_tag("image");
  value->mutable_image()->set_encoded_image_string(noise);
  return event.SerializeAsString();
}

void measure(size_t events, size_t bytes, auto write, auto flush) {
  const double cpu_before = cpu_seconds();
  const double start = now();
  for (size_t i = 0; i < events; ++i) write();
  flush();
  const double rate = static_cast<double>(events * bytes) / (now() - start);
  report(events, {{"rate", rate / 1e6}, {"cpu_seconds", cpu_seconds() - cpu_before}});
}

// The ceiling: records that are framed beforehand, so that only write() is timed.
void append(const std::filesystem::path& logdir, const std::string& event, size_t events) {
  const auto path = logdir / "events.out.tfevents.0.append";
  const os::Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  const auto put = [&](const std::string& bytes) {
    if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
      throw std::runtime_error("cannot write " + path.native());
    }
  };
  pb::Event version;
  version.set_file_version("brain.Event:2");
  std::string framed;
  record::append(framed, version.SerializeAsString());
  put(framed);
  framed.clear();
  record::append(framed, event);
  measure(events, event.size(), [&] { put(framed); }, [] {});
}

}  // namespace
}  // namespace tfeventd::bench

int main(int argc, char** argv) {
  using namespace tfeventd;
  const std::vector<std::string> args(argv, argv + argc);
  const std::string event = bench::image_event();
  const size_t events = std::stoul(args.at(3));
  if (args.at(1) == "append") {
    bench::append(args.at(2), event, events);
  } else {
    auto writer = Writer::for_run("large");
    bench::measure(events, event.size(), [&] { writer.event(event); }, [&] { writer.flush(); });
  }
}
