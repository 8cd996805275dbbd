#pragma once

#include <cerrno>
#include <system_error>

namespace tfeventd::os {

// These throw std::system_error.

[[noreturn]] inline void fail(int error = errno) {
  throw std::system_error(error, std::generic_category());
}

[[noreturn]] inline void fail(const char* what, int error = errno) {
  throw std::system_error(error, std::generic_category(), what);
}

}  // namespace tfeventd::os
