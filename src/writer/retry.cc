// The half of OpenRun that tries a failing disk again, and tells the job of it.

#include <spdlog/spdlog.h>

#include "writer/open_run.h"

namespace tfeventd::writer {
namespace {

struct Failure {
  std::error_code cause;
  Clock::time_point retry_at;
  bool is_logged = false;
};

Failure make_try(OpenRun& open, const OpenRun::Attempt& attempt, int number,
                 std::optional<Clock::duration> slow_after) {
  open.client.activity.begin_try(open.spec.name, open.run(), slow_after);
  Failure failure;
  try {
    attempt();
  } catch (const store::Held& held) {
    failure = {held.code(), held.retry_at, true};
  } catch (const std::system_error& error) {
    failure = {error.code(), Clock::now() + store::pause_after(number)};
  } catch (...) {
    if (open.lease) open.lease->schedule_sync();
    open.tell_held_up("");
    throw;
  }
  if (open.lease) open.lease->schedule_sync();
  return failure;
}

std::string place_of(const OpenRun& open) {
  const store::Folder& asked = open.spec.folder;
  if (!open.lease && asked.user) return "your folder in " + text::quote(asked.root.native());
  return text::quote((open.lease ? open.run()->folder() : asked).path().native());
}

}  // namespace

std::error_code OpenRun::try_for(Clock::duration patience, const Attempt& attempt) {
  const Clock::time_point end = Clock::now() + patience;
  for (int number = 1;; ++number) {
    const Failure failure = make_try(*this, attempt, number, {});
    if (!failure.cause || std::max(failure.retry_at, Clock::now()) >= end) return failure.cause;
    client.activity.pause_until(failure.retry_at);
  }
}

void OpenRun::retry(const Attempt& attempt, std::optional<Clock::duration> slow_after) {
  const auto unless_deleted = [&] {
    throw_if_deleted();
    attempt();
  };
  for (int number = 1;; ++number) {
    const Failure failure = make_try(*this, std::cref(unless_deleted), number, slow_after);
    if (failure.cause) note_hold_up();
    if (failure.cause && lease && !noted.has_begun) note_job(lease->job()->place().file, false);
    const std::string cause = failure.cause ? in_words(failure.cause) : "";
    client.activity.end_try(*client.ring, cause);
    pass_on_warnings();
    tell_held_up(cause, !failure.is_logged);
    if (!failure.cause) return;
    client.activity.pause_until(failure.retry_at);
  }
}

void OpenRun::tell_held_up(const std::string& cause, bool logs_it) {
  if (cause.empty()) {
    if (!told_causes.empty()) tell(pb::Notice::RESUMED, label() + " is being written again");
    told_causes.clear();
  } else if (std::ranges::find(told_causes, cause) == told_causes.end()) {
    told_causes.push_back(cause);
    const std::string message = fmt::format(
        "{} is held up: {} (in {}). Its events are kept, and written once that is fixed", label(),
        cause, place_of(*this));
    if (logs_it) spdlog::warn("{}", message);
    tell(pb::Notice::HELD, message);
  }
}

void OpenRun::pass_on_warnings() {
  if (!lease) return;
  for (const auto& words : run()->health().warnings_since(told)) tell(pb::Notice::WARNING, words);
}

void OpenRun::tell(pb::Notice::Kind kind, const std::string& message) const {
  pb::Reply reply = reply_to(0, handle);
  reply.mutable_notice()->set_kind(kind);
  reply.mutable_notice()->set_message(message);
  client.outbox.send(reply);
}

Refused OpenRun::cannot_write(const std::string& what, std::error_code cause) const {
  return Refused(fmt::format("{} cannot be written in {}: {}; fix that or use another name", what,
                             place_of(*this), in_words(cause)),
                 store::is_denial(cause) ? pb::Refusal::DENIED : pb::Refusal::INVALID);
}

std::string in_words(std::error_code cause) {
  if (cause.value() == EXDEV) return "a symbolic link in its path leaves the log directory";
  if (cause.value() == ENODEV) return "its file system is not mounted";
  return cause.message();
}

}  // namespace tfeventd::writer
