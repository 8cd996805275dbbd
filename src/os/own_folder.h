// Folders that only this user can enter, in places such as /tmp where anybody can take a name.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>

namespace tfeventd::os {

// A link to one is none. In a user namespace all unmapped owners look alike, so it is also tried.
inline bool is_own_folder(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && (status.st_mode & 077) == 0 &&
         ::eaccess(path.c_str(), R_OK | W_OK | X_OK) == 0;
}

enum class Claim { kOurs, kTaken, kImpossible };

// Makes the folder if its name is free.
inline Claim claim_folder(const std::string& path) {
  const bool is_new = ::mkdir(path.c_str(), 0700) == 0;
  if (!is_new && errno != EEXIST) return Claim::kImpossible;
  if (is_own_folder(path)) return Claim::kOurs;
  if (!is_new) return Claim::kTaken;
  ::rmdir(path.c_str());  // This file system keeps no owners or modes.
  return Claim::kImpossible;
}

// The first of `path`, `path.1`, `path.2` and so on that is not taken; empty if none can be made.
inline std::string claim_numbered_folder(const std::string& path) {
  for (size_t number = 0;; ++number) {
    const std::string next = number == 0 ? path : path + '.' + std::to_string(number);
    if (const Claim claim = claim_folder(next); claim != Claim::kTaken) {
      return claim == Claim::kOurs ? next : "";
    }
  }
}

}  // namespace tfeventd::os
