#include "private_socket.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

#include "os/fd.h"
#include "os/own_folder.h"
#include "protocol/frame.h"
#include "protocol/socket.h"
#include "queue/ring_layout.h"

namespace tfeventd::client {
namespace {

namespace fs = std::filesystem;

// Empty if it says nothing: gVisor gives a namespace a new number at each look.
std::string identity_of(const char* path) {
  const auto look = [path] {
    struct stat status{};
    ::stat(path, &status);
    return std::to_string(status.st_dev) + ':' + std::to_string(status.st_ino);
  };
  const std::string first = look();
  return first == look() ? first : "";
}

// Slurm gives each task a cgroup below its step's, and kills by the step. Above the step's is
// "job_ID", or since Slurm 26.05 a name with no fixed part.
std::string cgroups() {
  std::string all;
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const size_t step = line.find("/step_", std::min(line.find("/job_"), line.find("slurmstepd")));
    all += line.substr(0, step == std::string::npos ? step : line.find('/', step + 1)) + '\n';
  }
  return all;
}

// Everything that a daemon inherits and cannot shed, and that decides what it may write, where, how
// fast, and when it is killed.
std::string circumstances() {
  std::ostringstream all;
  utsname system{};
  ::uname(&system);
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  all << protocol::kProtocolVersion << ' ' << queue::kRingLayoutVersion << ' ' << system.nodename
      << ' ' << limit.rlim_cur << ' ' << ::geteuid() << ' ' << ::getegid();

  std::vector<gid_t> groups(static_cast<size_t>(std::max(::getgroups(0, nullptr), 0)));
  groups.resize(static_cast<size_t>(
      std::max(::getgroups(static_cast<int>(groups.size()), groups.data()), 0)));
  std::sort(groups.begin(), groups.end());
  for (const gid_t group : groups) all << ' ' << group;

  for (const char* path : {"/", "/proc/self/ns/mnt", "/proc/self/ns/user", "/proc/self/ns/pid"}) {
    all << ' ' << identity_of(path);
  }
  all << cgroups() << slurm_step();

  // Only root may raise these.
  for (const auto resource : {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_NOFILE, RLIMIT_NPROC}) {
    ::getrlimit(resource, &limit);
    all << ' ' << limit.rlim_max;
  }
  all << ' ' << std::max(::getpriority(PRIO_PROCESS, 0), 0) << ' '
      << (::sched_getscheduler(0) == SCHED_IDLE);
  return all.str();
}

// FNV-1a: unlike std::hash, the same in every build.
std::string digest(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  std::array<char, 17> hex{};
  std::snprintf(hex.data(), hex.size(), "%016llx", static_cast<unsigned long long>(hash));
  return hex.data();
}

// Not every file system does, and neither does a full one.
bool takes_sockets(const fs::path& folder) {
  const std::string probe = folder / (".tfeventd-" + std::to_string(std::random_device()()));
  const sockaddr_un address = protocol::socket_address(probe);
  const os::Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) return true;  // That is no fault of the folder's, and connecting will report it.
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
         ::unlink(probe.c_str()) == 0;
}

// Under Slurm or sudo these variables often name a folder that is missing or someone else's.
fs::path socket_folder() {
  constexpr size_t kLongestBase = 64;  // A socket's whole path can have 107 bytes.
  std::vector<fs::path> taken;
  const auto claim = [&](const char* base, const std::string& name, bool must_own) {
    struct stat status{};
    if (base == nullptr || base[0] != '/' || std::string_view(base).size() > kLongestBase ||
        ::stat(base, &status) != 0 || (must_own && status.st_uid != ::geteuid()) ||
        !takes_sockets(base)) {
      return false;
    }
    const os::Claim outcome = os::claim_folder(fs::path(base) / name);
    if (outcome == os::Claim::kTaken) taken.insert(taken.begin(), fs::path(base) / name);
    return outcome == os::Claim::kOurs;
  };
  if (const char* base = std::getenv("XDG_RUNTIME_DIR"); claim(base, "tfeventd-private", true)) {
    return fs::path(base) / "tfeventd-private";
  }
  const std::string name = "tfeventd-" + std::to_string(::geteuid());
  // A container with a read-only root often has only /dev/shm.
  for (const char* base : std::array<const char*, 3>{std::getenv("TMPDIR"), "/tmp", "/dev/shm"}) {
    if (claim(base, name, false)) return base / fs::path(name);
  }
  // The last first, since its path is short enough for any number.
  for (const fs::path& folder : taken) {
    if (std::string next = os::claim_numbered_folder(folder); !next.empty()) return next;
  }
  return "/tmp" / fs::path(name);
}

}  // namespace

std::string slurm_step() {
  const char* job = std::getenv("SLURM_JOB_ID");
  const char* step = std::getenv("SLURM_STEP_ID");
  return job == nullptr ? "" : std::string(job) + '.' + (step == nullptr ? "batch" : step);
}

std::string private_socket() {
  return socket_folder() / (digest(circumstances()) + ".sock");
}

std::string private_socket_after(const std::string& earlier) {
  const bool is_ours = os::claim_folder(fs::path(earlier).parent_path()) == os::Claim::kOurs;
  return is_ours ? earlier : private_socket();
}

}  // namespace tfeventd::client
