#include "writer/post_mortem.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>

#include "os/fd.h"

namespace tfeventd::writer {
namespace {

// It does not open where /proc is an outer namespace's, which has other ids.
std::ifstream file_in_proc(const Peer& peer, const char* name) {
  std::error_code no_proc;
  if (std::filesystem::read_symlink("/proc/self", no_proc) != std::to_string(::getpid())) return {};
  return std::ifstream("/proc/" + std::to_string(peer.pid) + "/" + name);
}

// Until its parent collects it. Another user's reads as 0, and so does any under gVisor.
std::optional<int> status_in_proc(const Peer& peer) {
  constexpr int kFieldsAfterName = 50;
  std::string text;
  std::getline(file_in_proc(peer, "stat"), text, '\0');
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  std::string skipped;
  for (int i = 1; i < kFieldsAfterName; ++i) fields >> skipped;
  int status = 0;
  return fields >> status ? std::optional(status) : std::nullopt;
}

// Linux's struct pidfd_info, which the headers of older systems lack.
struct ProcessInfo {
  static constexpr uint64_t kHasStatus = 1 << 3;

  uint64_t mask = kHasStatus;
  std::array<uint32_t, 13> unused{};
  int32_t status = 0;
};

std::optional<ProcessInfo> info_of(const os::Fd& process) {
  ProcessInfo info;
  if (::ioctl(process.get(), _IOWR(0xFF, 11, ProcessInfo), &info) != 0) return std::nullopt;
  return info;
}

std::optional<uint64_t> kills_in(const std::filesystem::path& file) {
  std::ifstream lines(file);
  std::string name;
  for (uint64_t count = 0; lines >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return std::nullopt;
}

}  // namespace

// A process that ends loses its memory, and so its command line, before its descriptors close.
bool lives_on(const Peer& peer) {
  return file_in_proc(peer, "cmdline").peek() != EOF;
}

std::optional<int> wait_status_of(const Peer& peer, int socket) {
  constexpr int kPeersProcess = 77;  // SO_PEERPIDFD
  constexpr int kCollectedWithinMs = 100;
  if (socket < 0) return std::nullopt;  // Its id may be another's by now.
  int descriptor = -1;
  socklen_t size = sizeof descriptor;
  ::getsockopt(socket, SOL_SOCKET, kPeersProcess, &descriptor, &size);
  const os::Fd process(descriptor);

  const std::optional<int> listed = status_in_proc(peer);
  if (listed.value_or(0) != 0) return listed;
  if (!info_of(process)) return std::nullopt;
  if (listed && peer.uid == ::geteuid()) return listed;
  pollfd collected{process.get()};
  ::poll(&collected, 1, kCollectedWithinMs);
  const auto info = info_of(process);
  if (!info || (info->mask & ProcessInfo::kHasStatus) == 0) return std::nullopt;
  return info->status;
}

MemoryKills::Count MemoryKills::count_for(const Peer& peer) {
  std::ifstream lines = file_in_proc(peer, "cgroup");
  // Version 2 comes last, and has the memory only if version 1 does not.
  for (std::string line; std::getline(lines, line);) {
    const bool is_version_1 = line.find(":memory:/") != std::string::npos;
    if (!is_version_1 && !line.starts_with("0::/")) continue;
    const std::filesystem::path root = is_version_1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    // A group may leave its memory to one above, and a container sees its own at the root.
    for (std::filesystem::path group = line.substr(line.find('/') + 1);;
         group = group.parent_path()) {
      const auto file = root / group / (is_version_1 ? "memory.oom_control" : "memory.events");
      if (const auto kills = kills_in(file)) return {file, *kills};
      if (!group.has_relative_path()) return {};
    }
  }
  return {};
}

bool MemoryKills::claim(const Count& before, const Peer& peer) {
  constexpr size_t kMostGroups = 1024;
  const uint64_t kills = kills_in(before.file).value_or(0);
  if (kills <= before.kills) return false;
  const os::Lock lock(mutex_);
  if (latest_.size() == kMostGroups) latest_.clear();
  Claim& latest = latest_[before.file];
  if (latest.kills > kills) latest = {};  // The group has been made anew.
  if (latest.process == peer.pid) return true;
  if (latest.kills == kills) return false;
  latest = {std::max(latest.kills, before.kills) + 1, peer.pid};
  return true;
}

}  // namespace tfeventd::writer
