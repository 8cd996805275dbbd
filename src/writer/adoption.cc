#include "writer/adoption.h"

#include "os/place.h"
#include "writer/job_note.h"
#include "writer/names.h"
#include "writer/request.h"

namespace tfeventd::writer {
namespace {

// A bucket or a server that is mounted anew is another mount, and only its files can tell that it
// is the same. On a local disk they would be copies.
bool has_jobs_file(Client& client, uint32_t handle, const store::Folder& folder) {
  const std::string file = JobNote::from(client.ring->untrusted_job_note(handle)).place.file;
  try {
    const store::Folder found = client.shared.disk.resolve(folder);
    return !file.empty() && found.mount != store::Mount::kLocal &&
           client.shared.disk.status(found, file);
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

bool sees_same_folders(Client& client) {
  bool are_same = true;
  for (uint32_t handle = 1; const auto message = client.ring->describe_run(handle); ++handle) {
    try {
      const auto open = parse<pb::Open>(Bytes(*message));
      const store::RunSpec spec = run_spec_for(open, client.peer, *client.shared.settings.get());
      client.activity.begin_try(spec.name, nullptr, {});
      if (open.mount() == os::place_of(spec.folder.path()).mount) continue;
      if (open.mount() == os::view_of_mounts()) continue;
      // All of a ring's folders are on one mount.
      if (has_jobs_file(client, handle, spec.folder)) return true;
      are_same = false;
    } catch (const Refused&) {  // NOLINT(bugprone-empty-catch): its events are refused in turn.
    }
  }
  return are_same;
}

}  // namespace tfeventd::writer
