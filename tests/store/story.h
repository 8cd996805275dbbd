#pragma once

#include <string>

#include "store/fault_disk.h"

namespace tfeventd::test {

// What the event files of /logs/run say, each up to its first damage: "job 0 1 | 0> 2" is a file
// that begins a job and has two steps, and one that continues file 0. "?>" names a file that is not
// there, ">" none, and "^.." follows a version record with that parent. That a job has finished is
// left out.
std::string story_of(const FaultDisk::Contents& disk);

}  // namespace tfeventd::test
