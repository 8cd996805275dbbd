// How a job ended: the message of a SessionLog STOP. This is a stored format.
//
//   tfeventd: the job finished
//   tfeventd: the job died: process 12 failed[, and others go on]\n<cause>
//   tfeventd: the job died: process 12 was killed[, and others go on]\n<cause>
//
// The first release wrote only these two, without a cause:
//
//   tfeventd: the job died: process 12 ended on ValueError
//   tfeventd: the job died: process 12 was killed or crashed[, and others go on]
//
// A job whose version record has kMarksEnd gets "finished" when its last writer leaves, unless one
// has died. Values that follow it in the same job take it back, and another mark will come.
//
// Each process that dies leaves a mark, and it stands whatever follows in that job. The first is
// the one to show: the other ranks usually die of it. A daemon's restart may repeat any mark.
//
// TensorFlow's own STOP has no message, and is none of these.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tfeventd::record {

inline constexpr std::string_view kFinishMark = "tfeventd: the job finished";
inline constexpr std::string_view kDeathMark = "tfeventd: the job died";

// Ends a death's first line if more of the job may follow. Else the next value is another job's.
inline constexpr std::string_view kOthersGoOn = ", and others go on";

inline constexpr size_t kLongestCause = 8000;  // In bytes.

struct EndMark {
  enum class State : uint8_t { kFinished, kFailed, kKilled };

  // None if the message is no mark. `cause` points into it.
  static std::optional<EndMark> from(std::string_view message);

  // `cause` must be within kLongestCause.
  std::string message(int64_t process) const;

  State state = State::kFinished;
  // The job's own text, which may hold any character. Its first line says it all in short:
  // "ValueError: bad shape", "exit status 1", "SIGTERM", "SIGKILL: out of memory". An exception's
  // frames follow as Python prints them, with the innermost last. Empty for a job that finished.
  std::string_view cause;
  bool others_go_on = false;
};

inline std::optional<EndMark> EndMark::from(std::string_view message) {
  if (message.starts_with(kFinishMark)) return EndMark();
  if (!message.starts_with(kDeathMark)) return std::nullopt;
  const size_t line_end = message.find('\n');
  std::string_view line = message.substr(0, line_end);
  EndMark mark{State::kKilled, "killed or crashed", line.ends_with(kOthersGoOn)};
  if (mark.others_go_on) line.remove_suffix(kOthersGoOn.size());

  constexpr std::string_view kEndedOn = " ended on ";
  if (line_end != std::string_view::npos) {
    mark.cause = message.substr(line_end + 1);
    if (line.ends_with(" failed")) mark.state = State::kFailed;
  } else if (const size_t at = line.find(kEndedOn); at != std::string_view::npos) {
    mark.cause = line.substr(at + kEndedOn.size());
    if (mark.cause != "KeyboardInterrupt") mark.state = State::kFailed;
  }
  return mark;
}

inline std::string EndMark::message(int64_t process) const {
  if (state == State::kFinished) return std::string(kFinishMark);
  return std::string(kDeathMark)
      .append(": process " + std::to_string(process))
      .append(state == State::kFailed ? " failed" : " was killed")
      .append(others_go_on ? kOthersGoOn : "")
      .append("\n")
      .append(cause);
}

}  // namespace tfeventd::record
