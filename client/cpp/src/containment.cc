#include "containment.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "private_socket.h"

namespace tfeventd::client {
namespace {

constexpr const char* kLauncherVariable = "_TFEVENTD_LAUNCHER";

// The kernel fixes these numbers.
constexpr std::string_view kNodesPids = "pid:[4026531836]";
constexpr std::string_view kNodesIpc = "ipc:[4026531839]";

std::string link_in_proc(const std::string& name) {
  std::error_code no_proc;
  return std::filesystem::read_symlink("/proc/" + name, no_proc);
}

struct Mount {
  std::string id, parent, device;
};

std::istream& operator>>(std::istream& table, Mount& mount) {
  std::string rest;
  return std::getline(table >> mount.id >> mount.parent >> mount.device, rest);
}

// Unlike its namespaces, anyone may see the mounts of process 1, unless the site hides it wholly.
bool init_lacks_mount(std::string Mount::* field, const std::string& value) {
  std::ifstream table("/proc/1/mountinfo");
  if (!table) return false;
  for (Mount mount; table >> mount;) {
    if (mount.*field == value) return false;
  }
  return true;
}

// One that shares the node's process ids still has mounts of its own, and a cgroup to be killed by.
bool is_in_container() {
  if (link_in_proc("self/ns/pid") != kNodesPids) return true;
  Mount any;
  return std::ifstream("/proc/self/mountinfo") >> any && init_lacks_mount(&Mount::id, any.id);
}

// Whether the container's first process was there before the file system of `folder`.
bool is_made_in_container(const std::string& folder) {
  const bool is_first = ::getpid() == 1;
  const bool sees_first = link_in_proc("self") == std::to_string(::getpid());
  if (link_in_proc("self/ns/pid") == kNodesPids || !(is_first || sees_first)) return false;
  std::filesystem::path top = folder;
  struct statx status{};
  while (::statx(AT_FDCWD, top.c_str(), 0, STATX_INO | STATX_BTIME, &status) == 0 &&
         status.stx_ino != 1 && top.has_relative_path()) {
    top = top.parent_path();
  }
  if ((status.stx_mask & STATX_BTIME) == 0) return false;

  std::string line;
  std::getline(std::ifstream(is_first ? "/proc/self/stat" : "/proc/1/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 3; field < 22; ++field) fields >> line;
  double start_tick = 0;
  fields >> start_tick;
  const auto seconds_on = [](clockid_t clock) {
    timespec time{};
    ::clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  };
  const double booted = seconds_on(CLOCK_REALTIME) - seconds_on(CLOCK_BOOTTIME);
  const double made = static_cast<double>(status.stx_btime.tv_sec) + status.stx_btime.tv_nsec / 1e9;
  // Both clocks are coarse.
  return made - booted > (start_tick - 1) / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

std::string this_place() {
  utsname system{};
  ::uname(&system);
  return system.nodename + link_in_proc("self/ns/pid") + link_in_proc("self/ns/mnt") + slurm_step();
}

}  // namespace

bool daemon_would_die_with_job() {
  return !slurm_step().empty() || is_in_container();
}

bool outlives_job(const std::string& folder) {
  struct statfs system{};
  struct stat status{};
  if (::statfs(folder.c_str(), &system) != 0 || ::stat(folder.c_str(), &status) != 0) return false;
  if (system.f_type == OVERLAYFS_SUPER_MAGIC) return !is_in_container();
  if (system.f_type != TMPFS_MAGIC) return true;
  if (is_made_in_container(folder)) return false;
  struct stat usual{};
  if (::stat("/dev/shm", &usual) != 0 || usual.st_dev != status.st_dev) return true;
  // Docker and Kubernetes give a container the node's /dev/shm along with its IPC namespace.
  if (link_in_proc("self/ns/ipc") != kNodesIpc) return false;
  // Slurm can give each job a /dev/shm of its own.
  const std::string device =
      std::to_string(major(status.st_dev)) + ':' + std::to_string(minor(status.st_dev));
  return slurm_step().empty() || !init_lacks_mount(&Mount::device, device);
}

// gVisor spares none. It counts its namespaces from 1, where Linux's numbers all have ten digits.
bool first_process_is_spared() {
  const std::string pids = link_in_proc("self/ns/pid");
  return pids.empty() || pids.size() == kNodesPids.size();
}

void announce_launcher() {
  ::setenv(kLauncherVariable, this_place().c_str(), 1);
}

bool launcher_stays() {
  const char* place = std::getenv(kLauncherVariable);
  return place != nullptr && place == this_place();
}

}  // namespace tfeventd::client
