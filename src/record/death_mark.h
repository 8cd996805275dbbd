#pragma once

#include <string_view>

namespace tfeventd::record {

// A SessionLog STOP whose message starts with this says that the run's job has died. TensorFlow's
// own STOP has no message, and means an orderly end. This is a stored format.
inline constexpr std::string_view kDeathMark = "tfeventd: the job died";

// Its message ends with this if other processes of the job still have the run open. Else what
// follows it is another job's.
inline constexpr std::string_view kOthersGoOn = ", and others go on";

}  // namespace tfeventd::record
