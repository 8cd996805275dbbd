// Our own fields in the SourceMetadata of a version record, which TensorBoard's loaders skip. This
// is a stored format.
#pragma once

#include <cstdint>
#include <string_view>

namespace tfeventd::record::version {

inline constexpr uint32_t kSourceMetadata = 10;  // Of the Event.
inline constexpr uint32_t kWriter = 1;
inline constexpr std::string_view kOurWriter = "tfeventd";

// Bytes, in a file's first record: the file begins no job, and goes on with the last one of the
// file that has this name. If the folder has no such file, it goes on with the file before it.
inline constexpr uint32_t kContinues = 1000;

// Bytes: the run is a sub-run of add_scalars, and this leads from its folder to its parent's, as
// ".." or "../.." does.
inline constexpr uint32_t kParent = 1001;

// A flag, in a record of its own that begins no job: a writer that was logging under an earlier
// daemon has come back to the run. So the job in this file only seemed to begin, and is no resume.
inline constexpr uint32_t kRejoined = 1002;

// A flag, in each version record of a job: its writers say how it ends. See end_mark.h.
inline constexpr uint32_t kMarksEnd = 1003;

}  // namespace tfeventd::record::version
