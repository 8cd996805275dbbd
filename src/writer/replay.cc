#include "writer/replay.h"

#include "store/file_name.h"

namespace tfeventd::writer {
namespace {

void tell_client(Client& client, pb::Notice::Kind kind, const std::string& message) {
  pb::Reply reply = reply_to(0, 0);
  reply.mutable_notice()->set_kind(kind);
  reply.mutable_notice()->set_message(message);
  client.outbox.send(reply);
}

void await_end_of(os::ThreadId thread, Client& client) {
  const std::string cause = "the last daemon (process " + std::to_string(thread.process) +
                            ") has ended, but is still stuck in the file system";
  client.activity.begin_try("backlog of process " + std::to_string(client.peer.pid), nullptr, {});
  client.activity.end_try(*client.ring, cause);
  tell_client(client, pb::Notice::HELD,
              "logging is held up: " + cause + ". The events are kept, and written after that");
  while (os::is_stuck(thread)) {
    client.activity.pause_until(Clock::now() + std::chrono::milliseconds(20));
  }
  client.ring->set_lagging(false);
  client.activity.progressed();
  tell_client(client, pb::Notice::RESUMED, "the events are being written again");
}

}  // namespace

void take_over_ring(Client& client) {
  const os::ThreadId earlier = client.ring->untrusted_worker();
  if (earlier.process != 0 && os::is_stuck(earlier)) await_end_of(earlier, client);
  client.ring->note_worker(os::this_thread_id());
}

bool copy_noted_batch(Client& client, Frames& frames, const queue::Note& note, bool frugal) {
  const uint64_t bytes = note.batch_end - note.position;
  frames.restart(note);
  frames.copy(note.batch_end, frugal);
  const bool is_one_frame = frames.next()->size() + protocol::kLengthBytes == bytes;
  if (is_one_frame || frames.copied().size() == bytes) return true;
  if (bytes > Batch::kMostBytes) return false;

  frames.restart(note);
  for (int failures = 1;; ++failures) {
    if (queue::Budget::Grant grant = client.take_whole(bytes)) {
      frames.copy_exactly(std::move(grant));
      return true;
    }
    client.activity.pause_until(Clock::now() + store::pause_after(failures));
  }
}

uint64_t count_noted(const OpenRun& open, const queue::Note& note, const store::Slice& records) {
  if (open.handle != note.run) return open.handle < note.run ? records.count : 0;
  return std::min(note.events_done, records.count);
}

uint64_t count_arrived(OpenRun& open, const queue::Note& note, const store::Slice& records) {
  const uint64_t before = count_noted(open, note, records);
  if (open.handle != note.run) return before;

  // The write that was under way may have been cut off anywhere, and only the file can tell where.
  const std::string file = note.file.data();
  uint64_t in_last_write = 0;
  if (note.bytes > 0 && store::may_be_our_file(file)) {
    open.retry([&] {
      in_last_write = store::count_records(open.client.shared.disk, open.run()->folder(), file,
                                           note.offset, std::min(note.bytes, records.size()));
    });
  }
  return std::min(before + in_last_write, records.count);
}

}  // namespace tfeventd::writer
