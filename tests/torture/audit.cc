#include "torture/audit.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "support/run_files.h"

namespace tfeventd::torture {
namespace {

bool has_right_contents(const pb::Summary::Value& value, size_t stream, int64_t step) {
  if (!value.has_image()) return value.simple_value() == static_cast<float>(step);
  return value.image().encoded_image_string() ==
         payload(stream, step, static_cast<size_t>(value.image().width()));
}

}  // namespace

void audit(const std::filesystem::path& logdir, const Ledger& ledger, Findings& findings) {
  struct Seen {
    std::vector<bool> steps;
    int64_t latest = -1;
  };
  std::vector<Seen> streams;
  streams.reserve(ledger.streams.size());
  for (const Stream& stream : ledger.streams) {
    streams.push_back({std::vector<bool>(static_cast<size_t>(stream.begun))});
  }

  for (const auto& folder : std::filesystem::directory_iterator(logdir)) {
    const std::string run = folder.path().filename();
    const auto check = [&](const pb::Event& event) {
      ++findings.events;
      const pb::Summary::Value& value = event.summary().value().at(0);
      const size_t stream = std::stoul(value.tag());
      const auto step = static_cast<size_t>(event.step());
      Seen& seen = streams.at(stream);
      if (step >= seen.steps.size() || run != run_of(stream) ||
          !has_right_contents(value, stream, event.step())) {
        ++findings.wrong;
      } else if (seen.steps[step]) {
        ++findings.doubled;
      } else {
        seen.steps[step] = true;
        if (std::exchange(seen.latest, event.step()) > event.step()) ++findings.out_of_order;
      }
    };
    for (const auto& file : test::event_files(folder)) {
      if (test::visit_events(file, check)) ++findings.torn_files;
    }
  }

  for (size_t stream = 0; stream < streams.size(); ++stream) {
    const auto first = streams[stream].steps.begin();
    findings.lost += std::count(first, first + ledger.streams[stream].returned.load(), false);
  }
}

}  // namespace tfeventd::torture
