#include "writer/commands.h"

#include <spdlog/spdlog.h>

#include "protocol/fields.h"
#include "writer/append.h"
#include "writer/closing.h"
#include "writer/ending.h"
#include "writer/names.h"

namespace tfeventd::writer {
namespace {

void flush(OpenRun& open, const pb::Flush& asked) {
  if (asked.has_ending()) return log_end(open, asked.ending());
  if (open.refusal) throw Refused(*open.refusal);
  if (asked.sync() || asked.with_ended()) open.await_ended();
  open.pass_on_warnings();
  if (!asked.sync()) return;
  open.await_turn();
  open.retry([&] { open.run()->sync(); });
  if (const uint64_t lost = open.run()->health().events_at_risk_since(open.told)) {
    throw Refused(open.label() + ": a sync failed, and " + std::to_string(lost) +
                      " events could not be written again",
                  pb::Refusal::DENIED);
  }
}

// A denial may be the whole run's, which can pass, or only this file's, which is not waited for. A
// scratch file in the run's folder tells them apart, and a second try rules out that the first was
// made just before a repair.
void try_side_file(OpenRun& open, store::SideFilePiece& piece, queue::Note note) {
  const std::string what = "side file " + text::quote(piece.path());
  queue::Consumer& ring = *open.client.ring;
  note.run = open.handle;
  for (bool folder_works = false;; folder_works = true) {
    if (const queue::Note last = ring.note(); last.batch_end == note.batch_end && last.bytes > 0) {
      piece.torn_at = last.offset;
    }
    try {
      return open.run()->side_files().write(open.run()->folder(), piece, take_notes(ring, note));
    } catch (const std::system_error& error) {
      const std::error_code cause = error.code();
      if (cause.value() == ENODATA) throw Refused(what + " lacks its earlier pieces");
      if (store::is_about_the_name(cause) || cause.value() == EMSGSIZE) {
        throw open.cannot_write(what, cause);
      }
      if (!store::is_denial(cause)) throw;
      open.prove_folder([&] { open.run()->probe(); });
      if (folder_works) throw open.cannot_write(what, cause);
    }
  }
}

// What a later job has put under the same name is newer.
bool gives_way(OpenRun& open, store::SideFilePiece& piece) {
  if (piece.offset > 0) return open.overtaken_transfer == piece.transfer;
  if (!open.run()->has_successor(*open.lease->job())) return false;
  piece.replaces_entry = false;
  const store::Folder folder = store::below(open.run()->folder(), piece.folder);
  if (piece.append_once || !open.client.shared.disk.status(folder, piece.name)) return false;
  spdlog::warn("{}: a later job's side file {} is kept in place of that of one that has ended",
               open.label(), text::quote(piece.path()));
  open.overtaken_transfer = piece.transfer;
  return true;
}

void write_side_file(OpenRun& open, store::SideFilePiece piece, const queue::Note& frame) {
  constexpr size_t kMostUnfinishedFiles = 64;
  open.await_turn();
  const std::pair transfer(piece.folder, piece.transfer);
  if (!piece.append_once && open.unfinished_files.size() < kMostUnfinishedFiles) {
    open.unfinished_files.insert(transfer);
  }
  if (piece.append_once && !open.refused_file.empty()) {
    // The projector fails on a config that names a missing file.
    const std::string missing = text::quote(std::exchange(open.refused_file, {}));
    if (piece.data.size() <= Frames::kStretchBytes &&
        piece.data.gather().find(missing) != std::string::npos) {
      throw Refused(text::quote(piece.name) + " gets no entry for the refused file " + missing);
    }
  }
  try {
    open.retry([&] {
      if (!gives_way(open, piece)) try_side_file(open, piece, frame);
    });
  } catch (const Refused&) {
    open.refused_file = piece.path();
    throw;
  }
  if (piece.last) open.unfinished_files.erase(transfer);
}

}  // namespace

bool carry_out(Client& client, OpenRuns& runs, const Request& request, const queue::Note& frame) {
  using namespace protocol::request;
  switch (request.kind) {
    case kOpen:
      runs.open(request.run, request.body).open_now();
      return true;
    case kFlush: {
      const auto asked = parse<pb::Flush>(request.body);
      flush(runs.get(request.run), asked);
      return true;
    }
    case kClose:
      try {
        runs.get(request.run).await_ended();
      } catch (const Refused&) {  // NOLINT(bugprone-empty-catch): it has nothing to wait for.
      }
      if (OpenRun* open = runs.find(request.run)) {
        log_end(*open, record::EndMark());
        // The next daemon must not take it for open. And a job that lives may itself delete the run
        // from now on, and begin it anew.
        const bool is_gone = client.turn.is_gone();
        client.ring->note_job(request.run, is_gone ? JobNote{open->noted.place}.text() : "");
      }
      if (auto refused = close_run(runs, request.run, true)) throw Refused(*refused);
      return true;
    case kSideFile: {
      auto piece = side_file_piece_for(request.body, *client.shared.settings.get());
      write_side_file(runs.get(request.run), std::move(piece), frame);
      return false;
    }
    case kStatus:
      client.outbox.ask_for_status(frame.sequence + 1);
      return false;
    case kAttach:
      throw Refused("`attach` must come right after `hello`");
    case kHello:
      throw Refused("`hello` may only be the first request");
    default:
      throw Refused("the frame holds no request that this daemon knows: upgrade the daemon");
  }
}

}  // namespace tfeventd::writer
