#include "store/disk/user_folders.h"

#include <acl/libacl.h>
#include <pwd.h>
#include <spdlog/spdlog.h>
#include <sys/acl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "os/error.h"
#include "os/mutex.h"
#include "record/event_file_name.h"
#include "store/disk/folder_walk.h"
#include "text/quote.h"

namespace tfeventd::store {
namespace {

struct AclFree {
  void operator()(void* object) const { ::acl_free(object); }
};
using Acl = std::unique_ptr<std::remove_pointer_t<acl_t>, AclFree>;

// With numbers for names, and a comma before and after each entry. Nothing without ACLs.
std::optional<std::string> default_acl_of(const std::filesystem::path& folder) {
  const Acl acl(::acl_get_file(folder.c_str(), ACL_TYPE_DEFAULT));
  if (!acl && errno == ENOTSUP) return std::nullopt;
  if (!acl) os::fail();
  const std::unique_ptr<char, AclFree> text(
      ::acl_to_any_text(acl.get(), nullptr, ',', TEXT_NUMERIC_IDS));
  if (!text) os::fail();
  return fmt::format(",{},", text.get());
}

}  // namespace

std::string user_folder_name(uid_t user) {
  std::vector<char> buffer(64 << 10);
  passwd entry{};
  passwd* found = nullptr;
  const int error = ::getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
  // Going on under a number would split the user's runs between two folders.
  if (error != 0 && error != ENOENT && error != ESRCH) os::fail(EAGAIN);
  const std::string name = found != nullptr ? found->pw_name : "";
  const bool safe = !name.empty() && !name.starts_with('.') && !name.starts_with("uid-") &&
                    name.find('/') == std::string::npos && !record::is_event_file_name(name) &&
                    !text::has_control(name);
  return safe ? name : "uid-" + std::to_string(user);
}

mode_t prepare_user_folder(const Folder& folder) {
  // Under an ACL the group's bits are only its mask, which must let the user delete.
  constexpr mode_t kUmaskWithAcl = 007;
  const std::filesystem::path& home = folder.root;
  const uid_t user = folder.user.value_or(0);
  const gid_t readers = folder.readers.value_or(::getegid());
  static os::Mutex mutex;  // All these folders are in one directory, so none stalls alone.
  const os::Lock lock(mutex);
  walk_to({home.parent_path(), "", 022}, true);
  const bool is_new = ::mkdir(home.c_str(), 0700) == 0;
  if (!is_new && errno != EEXIST) os::fail();

  const std::optional<std::string> present = default_acl_of(home);
  if (!present) {
    if (static bool has_warned = false; !std::exchange(has_warned, true)) {
      spdlog::warn(
          "the file system of {} has no ACLs, so only the readers' group can read the runs, and "
          "users cannot read or delete their own",
          text::quote(home.parent_path().native()));
    }
    const bool other_group = readers != ::getegid();
    // If the daemon is not in that group, no group reads: its own may be the one that connects.
    const bool regrouped = other_group && ::chown(home.c_str(), -1, readers) == 0;
    if (::chmod(home.c_str(), regrouped ? 02750 : other_group ? 0700 : 0750) != 0) os::fail();
    return 027;
  }

  // The daemon's own entry lets it write in folders that the user makes.
  const std::string for_user = fmt::format(",user:{}:rwx,", user);
  const std::string for_daemon = fmt::format(",user:{}:rwx,", ::geteuid());
  if (!is_new && present->find(for_daemon) != std::string::npos) {
    // What an administrator has added stays. Another user who once had this name keeps the folder.
    if (present->find(fmt::format(",user:{}:", user)) == std::string::npos) os::fail(EACCES);
    return kUmaskWithAcl;
  }
  const Acl acl(::acl_from_text(
      fmt::format("user::rwx{}{}group::---,group:{}:r-x,mask::rwx,other::---", for_user,
                  user == ::geteuid() ? "" : for_daemon.substr(1), readers)
          .c_str()));
  if (!acl || ::acl_set_file(home.c_str(), ACL_TYPE_ACCESS, acl.get()) != 0 ||
      ::acl_set_file(home.c_str(), ACL_TYPE_DEFAULT, acl.get()) != 0) {
    os::fail();
  }
  return kUmaskWithAcl;
}

}  // namespace tfeventd::store
