#include "server/session.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "protocol/fields.h"
#include "server/report.h"
#include "writer/request.h"

namespace tfeventd::server {
namespace {

using namespace std::chrono_literals;
using writer::Refused;
using writer::reply_to;
using Next = SocketFrames::Next;

// What a ring holds while its client keeps up, at the least and at the most.
constexpr uint64_t kNewRingBytes = 2 * queue::kSegmentBytes;
constexpr uint64_t kUsualRingBytes = 4 << 20;

// The highest that any daemon's config can have.
constexpr uint64_t kHighestEventLimit = 1 << 30;

Refused still_being_read() {
  return Refused("this ring is still being read for an earlier connection", pb::Refusal::BUSY);
}

pb::Reply welcome(const writer::Request& request, const Sessions& sessions) {
  if (request.kind != protocol::request::kHello) {
    throw Refused("the first request must be `hello` with the protocol version");
  }
  const auto hello = writer::parse<pb::Hello>(request.body);
  const uint32_t version = hello.version();
  if (version != protocol::kProtocolVersion) {
    throw Refused("protocol version " + std::to_string(version) +
                  " is unknown; this daemon speaks version " +
                  std::to_string(protocol::kProtocolVersion) + ": upgrade the daemon or send that");
  }
  if (sessions.rings.contains(hello.after_ring())) throw still_being_read();
  const auto settings = sessions.shared.settings.get();
  pb::Reply reply = reply_to(1, 0);
  pb::Welcome& limits = *reply.mutable_welcome();
  limits.set_version(protocol::kProtocolVersion);
  limits.set_max_event_bytes(settings->max_event_bytes);
  limits.set_max_backlog_bytes(settings->max_backlog_bytes);
  limits.set_max_open_runs(settings->max_open_runs_per_user);
  limits.set_drop_when_full(settings->drop_when_full);
  limits.set_ring_folder(settings->ring_folder);
  return reply;
}

}  // namespace

Sessions::User& Sessions::user(uid_t uid) {
  const auto [entry, is_new] = users.try_emplace(uid);
  if (is_new) refresh_disk_figures(uid);
  return entry->second;
}

void Sessions::refresh_disk_figures(uid_t uid) {
  if (shared.settings->logdir.empty()) return;
  shared.store.threads().post([&quota = shared.disk.quota, uid] { quota.refresh(uid); });
}

Session::Session(Sessions& sessions, int socket, const Peer& peer, std::function<void()> notify)
    : sessions_(sessions),
      socket_(socket),
      client_(sessions.shared, socket, peer, sessions.user(peer.uid).account, std::move(notify)),
      inbox_(socket),
      frames_(client_, inbox_, std::bind_front(&Session::answer, this)) {
  sessions.all[client_.turn.id()] = this;
  ++client_.account.connections;
}

Session::~Session() {
  sessions_.all.erase(client_.turn.id());
  --client_.account.connections;
  charge_ring(0);
  if (ring_) {
    sessions_.rings.erase(ring_->identity());
    sessions_.dropped_by_past_clients += ring_->dropped();
  }
  // It may be a file of any kind, whose close() can take any time.
  if (const int stray = inbox_.descriptor().release(); stray >= 0) {
    client_.shared.store.threads().post([stray] { ::close(stray); });
  }
}

Session::NextStep Session::step(bool socket_is_readable) {
  writer::Outbox& outbox = client_.outbox;
  outbox.send_unsent();
  for (const uint64_t sequence : outbox.take_status_requests()) send_status(sequence);
  if (ring_ && socket_is_readable) {
    // Beside a ring the socket only wakes us, and tells of the client's end.
    inbox_.discard();
    if (inbox_.ended()) finish_ring();
  } else if (!ring_ && next_ != Next::kEnd && !outbox.is_full()) {
    read_socket();
  }

  NextStep next;
  writer::ClientWriter::State state{.is_finished = next_ == Next::kEnd};
  if (writer_) {
    const uint64_t published = ring_ ? ring_->untrusted_published() : client_.ring->published(0);
    const uint64_t added = published - std::exchange(seen_published_, published);
    const uint32_t fate = client_.ring->untrusted_fate();
    if (std::exchange(seen_fate_, fate) != fate) writer_->wake();
    if (added > 0 || (writer_->state().waits_for_replies && !outbox.is_full())) writer_->wake();
    if (ring_) next.new_ring_bytes = added;
    if (added > 0) rhythm_.saw_frames(Clock::now());
    state = writer_->state();
  }
  if (state.is_finished && last_reply_) outbox.send(*std::exchange(last_reply_, std::nullopt));

  next.writable = !outbox.empty();
  next.finished = state.is_finished && (!next.writable || draining_);
  // The container of one that is empty may never come back.
  if (state.is_for_another && ring_->note().position != ring_->untrusted_published()) {
    sessions_.kept_rings.put_aside(ring_->identity());
  } else if (next.finished && ring_ && (ring_is_spent_ || state.has_failed)) {
    if (state.has_failed && is_adopted()) log_damage("the rest of its frames cannot be read");
    sessions_.kept_rings.forget(ring_->identity(), peer());
  }
  if (ring_) {
    next.readable = !inbox_.ended();
    if (!state.is_finished) watch_ring(!state.is_busy && !state.waits_for_replies, next);
  } else if (!outbox.is_full()) {
    next.turn = next_ == Next::kTurn;
    next.readable = next_ == Next::kInput;
    next.poll = next_ == Next::kRoom;
  } else if (next_ == Next::kInput) {
    next_ = Next::kTurn;  // What it has buffered makes no socket readable.
  }
  return next;
}

void Session::read_socket() {
  try {
    next_ = frames_.turn();
  } catch (const Refused& refused) {
    return end_input(refused);
  }
  if (ring_) return;
  if (!writer_ && frames_.ring()) {
    client_.ring = frames_.ring();
    writer_.emplace(client_);
  }
  if (next_ == Next::kRoom && writer_) writer_->notify_on_release();
  if (next_ == Next::kEnd) end_input(std::nullopt);
}

// What came before is still written.
void Session::end_input(const std::optional<Refused>& why) {
  next_ = Next::kEnd;
  frames_.drop_partial_frame();
  if (why) last_reply_ = reply_to(frames_.sequence() + 1, 0, why->as_fatal());
  client_.turn.mark_gone();
  if (!writer_) return client_.turn.finish();
  writer_->finish_at(UINT64_MAX, true);
}

bool Session::answer(std::string_view message, uint64_t sequence) {
  writer::Request request;
  try {
    request = writer::read_request(writer::Bytes(message));
  } catch (const Refused&) {
    if (sequence == 1) throw;
  }
  if (sequence == 1) {
    client_.outbox.send(welcome(request, sessions_));
  } else if (sequence == 2 && request.kind == protocol::request::kAttach) {
    attach_ring(sequence);
  } else if (request.kind == protocol::request::kStatus) {
    send_status(sequence);
  } else {
    return false;
  }
  return true;
}

void Session::send_status(uint64_t sequence) {
  pb::Reply reply = reply_to(sequence, 0);
  try {
    if (client_.outbox.is_users_full()) {
      throw Refused("your other connections have too many unread replies: read or close them",
                    pb::Refusal::BUSY);
    }
    *reply.mutable_status() = status_for(sessions_, peer().uid);
  } catch (const Refused& refused) {
    reply = reply_to(sequence, 0, refused);
  }
  client_.outbox.send(reply);
}

void Session::attach_ring(uint64_t sequence) {
  if (inbox_.lost_descriptor()) {
    throw Refused(
        "the ring's descriptor did not arrive: send exactly one, or raise the daemon's "
        "limit on open files",
        pb::Refusal::LIMIT);
  }
  try {
    const bool may_be_named =
        !client_.shared.settings->ring_folder.empty() && peer().uid == ::geteuid();
    ring_.emplace(inbox_.descriptor(), may_be_named);
  } catch (const queue::RingViolation& violation) {
    throw Refused(violation.what());
  }
  if (sessions_.rings.contains(ring_->identity())) {
    ring_.reset();
    throw still_being_read();
  }
  // Only a new ring's worth is asked for. One with a backlog must get in, or it could never shrink.
  const uint64_t held = client_.account.ring_bytes;
  if (const uint64_t limit = client_.shared.settings->max_ring_bytes_per_user;
      held + kNewRingBytes > limit) {
    ring_.reset();
    throw writer::past_limit("your processes' rings hold " + text::bytes_in_words(held) +
                                 ", and there is no room for another",
                             text::bytes_in_words(limit), "max_ring_bytes_per_user");
  }

  is_kept_ = sessions_.kept_rings.keep(*ring_, peer(), client_.account.connections);
  use_ring();
  pb::Reply done = reply_to(sequence, 0);
  done.mutable_done()->set_ring_sequence(ring_->note().sequence);
  client_.outbox.send(done);
  if (draining_ || inbox_.ended()) finish_ring();
}

void Session::adopt(KeptRings::Orphan orphan) {
  try {
    client_.may_be_anothers = (orphan.identity & queue::kNamedIdentity) != 0;
    ring_.emplace(orphan.ring, client_.may_be_anothers);
    use_ring();
    finish_ring();
  } catch (const queue::RingViolation& violation) {
    log_damage(violation.what());
    sessions_.kept_rings.forget(orphan.identity, peer());
    end_input(std::nullopt);
  }
}

void Session::log_damage(std::string_view what) const {
  spdlog::warn("the ring that process {} (user {}) left behind is damaged, and is removed: {}",
               peer().pid, peer().uid, what);
}

void Session::use_ring() {
  sessions_.rings.insert(ring_->identity());
  // The last daemon may have died between making its note and releasing the space.
  ring_->set_note(ring_->note());
  ring_->wake();
  ring_->set_lagging(false);
  ring_->set_awaits_ended(false);
  ring_->set_logged_fate(queue::kNoFateYet);
  seen_published_ = ring_->note().position;
  // A client checks its events against the limit that it was told when it made its ring. Their
  // calls have returned, so no lower limit of a later config may refuse them.
  client_.is_inherited = ring_->untrusted_published() > 0;
  client_.event_limit = client_.is_inherited ? kHighestEventLimit : client_.max_event_bytes();
  client_.ring = &*ring_;
  writer_.emplace(client_);
  once_a_second(false);
}

void Session::watch_ring(bool is_idle, NextStep& next) {
  client_.activity.check_lag(*ring_);
  const Rhythm::Plan plan = rhythm_.plan(Clock::now());
  const bool sleeps = plan.kind == Rhythm::Plan::kSleep && ring_->try_sleep(seen_published_);
  if (std::exchange(asleep_, sleeps) && !sleeps) ring_->wake();
  next.at = plan.until;
  // Only a look can tell that a writer has begun to lag.
  next.poll = sleeps ? !is_idle : plan.kind != Rhythm::Plan::kGlance;
}

void Session::drain() {
  draining_ = true;
  client_.outbox.stop_filling();
  if (ring_) {
    finish_ring();
  } else {
    ::shutdown(socket_, SHUT_RD);  // What has been sent can still be read.
    has_shut_input_ = true;
  }
}

bool Session::goes_on() const {
  if (!ring_ || is_adopted()) return false;
  // A ring may have been on its way as we shut the socket, whose end then tells nothing.
  return !inbox_.ended() || (has_shut_input_ && queue::has_writer(ring_->descriptor()));
}

void Session::finish_ring() {
  next_ = Next::kEnd;
  // A client that lives on after the daemon may publish more. One that hung up first cannot.
  const bool has_ended = is_adopted() || (!goes_on() && !ring_->is_moving());
  if (has_ended) client_.turn.mark_gone();
  if (writer_->finish_at(ring_->untrusted_published(), has_ended)) ring_is_spent_ = has_ended;
}

bool Session::once_a_second(bool others_wait) {
  if (ring_) {
    const bool has_moved =
        std::exchange(published_a_second_ago_, seen_published_) != seen_published_;
    if (has_moved || !asleep_ || ring_bytes_ > kUsualRingBytes) charge_ring(ring_->memory_bytes());
    ring_->set_out_of_quota(client_.account.ring_bytes >
                            client_.shared.settings->max_ring_bytes_per_user);
    // The client's wake is lost if the kernel had no memory for it.
    return asleep_ && (ring_->untrusted_published() != seen_published_ ||
                       ring_->untrusted_fate() != seen_fate_);
  }
  const auto since = frames_.partial_frame_since();
  if (!others_wait || !since || Clock::now() - *since < 2s) return false;
  end_input(
      Refused("a large frame took over 2 s to arrive while other clients waited for room "
              "in the queue (queue_bytes in the daemon's config): send it in one go",
              pb::Refusal::LIMIT));
  return true;
}

bool Session::is_kept() const {
  // A user's files in /dev/shm may be removed at logout.
  struct stat file{};
  return ring_ && is_kept_ &&
         (!ring_->is_named() ||
          (::fstat(ring_->descriptor().get(), &file) == 0 && file.st_nlink > 0));
}

void Session::charge_ring(uint64_t bytes) {
  client_.account.ring_bytes += bytes - std::exchange(ring_bytes_, bytes);
}

void Session::describe(pb::Status::Client& client) {
  client.set_pid(static_cast<uint32_t>(peer().pid));
  client.set_uid(peer().uid);
  client.set_connected(!inbox_.ended());
  if (ring_) {
    charge_ring(ring_->memory_bytes());
    client.set_ring(true);
    client.set_ring_bytes(ring_bytes_);
    client.set_dropped(ring_->dropped());
  }
  client.set_kept(is_kept());
  if (ring_ && is_adopted()) client.set_adopted_from(queue::arrival_of(ring_->descriptor()));
  if (inbox_.ended()) client.set_unwritten_events(unwritten_events());
  if (!writer_) return;
  client.set_lag_seconds(writer_->state().lag.count());
  client.set_open_runs(writer_->open_runs());
  try {
    const uint64_t done = client_.ring->note().position;
    client.set_backlog_bytes(client_.ring->published(done) - done);
  } catch (const queue::RingViolation&) {  // NOLINT(bugprone-empty-catch): its writer says so.
  }
}

uint64_t Session::unwritten_events() {
  if (!writer_) return 0;
  const queue::Consumer& ring = *client_.ring;
  const queue::Note note = ring.note();
  try {
    return queue::count_unwritten(std::bind_front(&queue::Consumer::read, &ring), note,
                                  ring.published(note.position), 0);
  } catch (const queue::RingViolation&) {
    return 0;
  }
}

}  // namespace tfeventd::server
