#include "writer/adoption.h"

#include <unistd.h>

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

// A container may have the same mount read-only, and a job other groups.
bool is_forbidden(std::filesystem::path folder) {
  while (::access(folder.c_str(), W_OK) != 0) {
    if (errno != ENOENT || !folder.has_relative_path()) return errno == EROFS || errno == EACCES;
    folder = folder.parent_path();
  }
  return false;
}

}  // namespace

bool sees_same_folders(Client& client) {
  bool are_same = true;
  bool has_jobs_files = false;
  std::optional<bool> are_all_forbidden;  // One that is forbidden for good must not hold up others.
  for (uint32_t handle = 1; const auto message = client.ring->describe_run(handle); ++handle) {
    try {
      const auto open = parse<pb::Open>(Bytes(*message));
      const store::RunSpec spec = run_spec_for(open, client.peer, *client.shared.settings.get());
      client.activity.begin_try(spec.name, nullptr, {});
      if (are_all_forbidden != false) are_all_forbidden = is_forbidden(spec.folder.path());
      if (has_jobs_files || open.mount() == os::place_of(spec.folder.path()).mount) continue;
      if (open.mount() == os::view_of_mounts()) continue;
      // All of a ring's folders are on one mount.
      has_jobs_files = has_jobs_file(client, handle, spec.folder);
      are_same = false;
    } catch (const Refused&) {  // NOLINT(bugprone-empty-catch): its events are refused in turn.
    }
  }
  return (are_same || has_jobs_files) && are_all_forbidden != true;
}

void look_for_deleted_runs(Client& client) {
  store::Disk& disk = client.shared.disk;
  for (uint32_t handle = 1; const auto message = client.ring->describe_run(handle); ++handle) {
    const store::JobPlace place = JobNote::from(client.ring->untrusted_job_note(handle)).place;
    if (place.evidence().empty()) continue;
    try {
      const auto open = parse<pb::Open>(Bytes(*message));
      const store::Folder folder =
          disk.resolve(run_spec_for(open, client.peer, *client.shared.settings.get()).folder);
      if (folder.mount == store::Mount::kFuse || disk.status(folder, place.evidence())) continue;
      if (os::place_of(folder.path()).mount_depth < place.mount_depth) continue;
      client.deleted_folders.insert(folder.path().native() + '/');
    } catch (const Refused&) {            // NOLINT(bugprone-empty-catch): in doubt it is there.
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the same.
    }
  }
  client.has_looked_for_deleted = true;
}

}  // namespace tfeventd::writer
