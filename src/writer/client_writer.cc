#include "writer/client_writer.h"

#include <spdlog/spdlog.h>

#include "writer/adoption.h"
#include "writer/append.h"
#include "writer/claims.h"
#include "writer/closing.h"
#include "writer/commands.h"
#include "writer/ending.h"
#include "writer/replay.h"

namespace tfeventd::writer {

using namespace std::chrono_literals;

ClientWriter::ClientWriter(Client& client) : client_(client) {
  client.activity.after_each_pause = [this] { claim_runs_once_gone(); };
}

// The path of an event, from the ring to its file.
void ClientWriter::write_next(uint64_t end) {
  const queue::Note note = ring_.note();
  const bool frugal = memory_failures_ > 0;
  const bool replay = note.batch_end != 0 && copy_noted_batch(client_, frames_, note, frugal);
  frames_.copy(end, frugal);
  Batch batch = check_and_frame(client_, runs_, frames_, end, replay);
  if (frames_.position() == note.position) return carry_out_command();
  append(std::move(batch), replay ? &note : nullptr);
  release();
}

void ClientWriter::carry_out_command() {
  const Bytes message = *frames_.next();
  const queue::Note frame{frames_.position(), frames_.sequence(),
                          frames_.position() + protocol::kLengthBytes + message.size()};
  Request request;
  std::optional<pb::Reply> done;
  try {
    request = read_request(message);
    check_frame_length(frame.batch_end - frame.position, client_.max_event_bytes());
    if (carry_out(client_, runs_, request, frame)) {
      done.emplace(reply_to(frame.sequence + 1, request.run)).mutable_done();
    }
  } catch (const Refused& refused) {
    client_.outbox.send(reply_to(frame.sequence + 1, request.run, refused));
  } catch (const store::Deleted&) {  // NOLINT(bugprone-empty-catch): no one waits for an answer.
  }
  // A refusal goes before the release, so that no kill can lose it. A `done` goes after, so that
  // the client finds its backlog gone; if that is lost, the next daemon's greeting stands for it.
  frames_.pass(message);
  release();
  if (done) client_.outbox.send(*done);
}

void ClientWriter::release() {
  ring_.set_note({frames_.position(), frames_.sequence()});
  client_.activity.progressed();
  memory_failures_ = 0;
  os::Lock lock(mutex_);
  if (!std::exchange(notifies_on_release_, false)) return;
  lock.unlock();
  client_.outbox.notify();
}

// What the client publishes meanwhile waits for the next wake(), or the writer would chase it with
// ever smaller writes. Returns whether the client is finished with.
bool ClientWriter::write_published() {
  frames_.restart(ring_.note());
  const std::optional<End> last = end();
  const uint32_t fate = ring_.untrusted_fate();
  const uint64_t published = ring_.published(frames_.position());
  const uint64_t goal = last ? std::min(published, last->untrusted_position) : published;
  while (!(stopped_for_replies_ = client_.outbox.is_full()) && frames_.position() < goal) {
    client_.activity.pause_until({});
    try {
      write_next(goal);
    } catch (const std::bad_alloc&) {
      wait_for_memory();
    }
  }
  if (stopped_for_replies_) return false;
  if (!last && std::exchange(logged_fate_, fate) != fate) log_fate(client_, runs_, fate);
  if (!last || !begin_closing(*last)) return false;
  if (last->has_ended) log_hang_up(client_, runs_);
  close_all(runs_, last->has_ended);
  return true;
}

void ClientWriter::claim_runs_once_gone() {
  if (has_claimed_ || !end().value_or(End{}).has_ended) return;
  try {
    client_.turn.claim(folders_ahead(client_, runs_));
    has_claimed_ = true;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next pause tries again.
  }
}

void ClientWriter::work() {
  State outcome;
  os::Lock lock(mutex_);
  while (woken_at_ && !outcome.is_finished) {
    working_since_ = *std::exchange(woken_at_, std::nullopt);
    lock.unlock();
    try {
      outcome.is_for_another = client_.may_be_anothers && !sees_same_folders(client_);
      if (!outcome.is_for_another) take_over_ring(client_);
      outcome.is_finished = outcome.is_for_another || write_published();
    } catch (const queue::RingViolation& violation) {
      const Refused refused = Refused(violation.what()).as_fatal();
      client_.outbox.send(reply_to(frames_.sequence() + 1, 0, refused));
      close_all(runs_, true);
      outcome.is_finished = outcome.has_failed = true;
    } catch (const Abandoned&) {
      return;
    }
    ring_.note_worker({});
    frames_.restart({});
    outcome.waits_for_replies = std::exchange(stopped_for_replies_, false);
    lock.lock();
  }
  // Under the lock, since the socket thread may destroy a finished writer and its client at once.
  if (outcome.is_finished) client_.turn.finish();
  if (outcome.is_finished || outcome.waits_for_replies) client_.outbox.notify();
  state_ = outcome;
}

// A batch gets its buffers before any of it is written, so it can simply be made again.
void ClientWriter::wait_for_memory() {
  frames_.restart(ring_.note());
  if (++memory_failures_ == 1) return;  // The next try needs less.
  if (const auto now = Clock::now(); now - memory_logged_at_ > 1min) {
    memory_logged_at_ = now;
    spdlog::warn(
        "out of memory: the events of process {} wait; give the daemon more, or lower queue_bytes",
        client_.peer.pid);
  }
  client_.activity.pause_until(Clock::now() + store::pause_after(memory_failures_));
}

std::optional<ClientWriter::End> ClientWriter::end() {
  const os::Lock lock(mutex_);
  return end_;
}

bool ClientWriter::begin_closing(const End& reached) {
  const os::Lock lock(mutex_);
  is_closing_ = end_->has_ended == reached.has_ended;
  return is_closing_;
}

void ClientWriter::wake() {
  os::Lock lock(mutex_);
  if (state_.is_finished) return;
  if (!woken_at_) woken_at_ = Clock::now();
  if (std::exchange(state_.is_busy, true)) return;
  state_.waits_for_replies = false;
  working_since_ = *woken_at_;
  lock.unlock();
  client_.shared.store.threads().post([this] { work(); });
}

bool ClientWriter::finish_at(uint64_t untrusted_end, bool has_ended) {
  {
    const os::Lock lock(mutex_);
    if (end_ && (is_closing_ || end_->has_ended || !has_ended)) return false;
    end_ = End{untrusted_end, has_ended};
  }
  if (has_ended) client_.activity.cut_pause_short();  // Its successors wait for its claims.
  wake();
  return true;
}

void ClientWriter::notify_on_release() {
  const os::Lock lock(mutex_);
  notifies_on_release_ = true;
}

ClientWriter::State ClientWriter::state() {
  const os::Lock lock(mutex_);
  State state = state_;
  if (state.is_busy) state.lag = Clock::now() - working_since_;
  return state;
}

}  // namespace tfeventd::writer
