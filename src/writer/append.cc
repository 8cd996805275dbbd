#include "writer/append.h"

#include "writer/replay.h"

namespace tfeventd::writer {
namespace {

using namespace std::chrono_literals;

void append_to(OpenRun& open, store::Slice& records, queue::Note note,
               const queue::Note* replayed) {
  open.await_turn();
  note.run = open.handle;
  if (replayed != nullptr) note.events_done = count_arrived(open, *replayed, records);
  if (note.events_done == records.count) return;
  if (note.events_done > 0) records.drop_front(records.front(UINT64_MAX, note.events_done));
  const auto& job = open.lease->job();
  if (!open.is_proven) open.retry([&] { open.prove_folder([&] { open.run()->start(job); }); });

  Client& client = open.client;
  const uint64_t bytes = records.size();
  const store::TakeNote note_write = take_notes(*client.ring, note);
  const auto note_job_and_write = [&](const std::string& file, auto... progress) {
    open.note_job(file, true);
    note_write(file, progress...);
  };
  const auto write = [&] {
    const auto began = Clock::now();
    open.run()->append(job, records, std::cref(note_job_and_write));
    client.ring->set_slow_disk(client.activity.disk_speed.add_write(bytes, Clock::now() - began));
  };
  open.retry(std::ref(write), 100ms + 10ms * (bytes >> 20));
}

}  // namespace

void append(Batch batch, const queue::Note* replayed) {
  for (Write& write : batch.writes) {
    store::Slice records(std::move(write.records));
    const uint64_t due =
        records.count - (replayed ? count_noted(*write.run, *replayed, records) : 0);
    const auto give_up = [&](const Refused& why) {
      const std::string count = std::to_string(records.count);
      write.run->client.outbox.send(
          reply_to(write.first_sequence, write.run->handle,
                   Refused(count + " events were not stored: " + why.what(), why.code)));
    };
    try {
      append_to(*write.run, records, batch.start, replayed);
    } catch (const Refused& refused) {
      give_up(refused);
    } catch (const store::Stream::Changed& changed) {
      give_up(Refused(changed.what()));
    } catch (const store::Deleted&) {
      write.run->dropped_as_deleted += std::min(due, records.count);
    }
  }
}

store::TakeNote take_notes(queue::Consumer& ring, queue::Note& note) {
  return [&](const std::string& file, uint64_t offset, uint64_t bytes, uint64_t events_arrived) {
    note.file[file.copy(note.file.data(), note.file.size() - 1)] = '\0';
    note.offset = offset;
    note.bytes = bytes;
    note.events_done += events_arrived;
    ring.set_note(note);
  };
}

}  // namespace tfeventd::writer
