#include "writer/claims.h"

#include "protocol/fields.h"
#include "writer/frames.h"
#include "writer/names.h"

namespace tfeventd::writer {

std::set<std::string> folders_ahead(Client& client, OpenRuns& runs) {
  using namespace protocol::request;
  const auto rules = client.shared.settings.get();
  std::set<std::string> folders = runs.leased_folders();
  const auto add = [&](const store::RunSpec& spec) {
    std::ignore = OpenRun{.client = client, .spec = spec}.try_for(
        {}, [&] { folders.insert(client.shared.disk.resolve(spec.folder).path()); });
  };

  std::unordered_set<uint32_t> seen;
  Frames frames(*client.ring, client.shared.budget);
  frames.restart(client.ring->note());
  try {
    const uint64_t end = client.ring->published(frames.position());
    while (frames.position() < end && folders.size() < rules->max_open_runs_per_user) {
      frames.copy(end, true);
      const Bytes message = *frames.next();
      try {
        const Request request = read_request(message);
        const bool is_new = seen.insert(request.run).second;
        if (request.kind == kOpen) {
          add(run_spec_for(parse<pb::Open>(request.body), client.peer, *rules));
        } else if (is_new && request.kind != kClose) {
          if (const OpenRun& run = runs.get(request.run); !run.lease) add(run.spec);
        }
      } catch (const Refused&) {  // NOLINT(bugprone-empty-catch): it is refused in its turn.
      }
      frames.pass(message);
    }
  } catch (const queue::RingViolation&) {  // NOLINT(bugprone-empty-catch): the same.
  }
  return folders;
}

}  // namespace tfeventd::writer
