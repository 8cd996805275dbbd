#include "reading/copying/scratch_file.h"

#include <unistd.h>

#include <filesystem>

#include "os/error.h"
#include "os/write_all.h"

namespace tfeventd::reading {
namespace {

constexpr size_t kMostWaitingBytes = 256 << 10;

[[noreturn]] void fail(int error = errno) {
  os::fail("cannot use a scratch file; set TMPDIR to a folder with room", error);
}

}  // namespace

void ScratchFile::append(std::string_view bytes) {
  waiting_ += bytes;
  if (waiting_.size() > kMostWaitingBytes) flush();
}

void ScratchFile::read(uint64_t offset, std::span<char> into) {
  if (!fd_) {
    waiting_.copy(into.data(), into.size(), offset);
    return;
  }
  if (!waiting_.empty()) flush();
  while (!into.empty()) {
    const ssize_t got = ::pread(fd_.get(), into.data(), into.size(), static_cast<off_t>(offset));
    if (got <= 0) fail(got == 0 ? EIO : errno);
    into = into.subspan(got);
    offset += got;
  }
}

void ScratchFile::flush() {
  if (!fd_) {
    std::error_code failure;
    std::string name = std::filesystem::temp_directory_path(failure) / "tfeventd-XXXXXX";
    if (failure) fail(failure.value());
    fd_.reset(::mkostemp(name.data(), O_CLOEXEC));
    if (!fd_ || ::unlink(name.c_str()) != 0) fail();
  }
  if (!os::write_all(fd_.get(), waiting_).empty()) fail();
  written_ += waiting_.size();
  waiting_.clear();
}

}  // namespace tfeventd::reading
