#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "server/refused.h"
#include "store/queue_budget.h"
#include "store/records.h"
#include "store/side_file.h"
#include "store/store.h"
#include "wire/ring_layout.h"

namespace tfeventd::server {

// What a client's handle stands for.
struct OpenRun {
  uint32_t handle = 0;
  store::RunSpec spec;
  std::string place;      // The same for all handles that name the folder alike.
  bool restored = false;  // It was opened on an earlier daemon.

  // For the socket thread.
  std::optional<size_t> pending_write;  // Its place in the batch that is being filled.
  size_t last_write_bytes = 0;

  // For the lane.
  std::unique_ptr<store::Store::Lease> lease;
  store::RunHealth::Cursor told;
  bool has_written = false;
  std::optional<Refused> refusal;
  std::atomic<bool> refused{false};  // Tells the socket thread so; orders nothing.
};

struct Write {
  std::shared_ptr<OpenRun> run;
  uint64_t first_sequence = 0;
  store::Records records;
};

// A request that is carried out once all before it is in the file.
struct Command {
  enum class Kind { kOpen, kFlush, kSync, kClose, kSideFile };

  Kind kind = Kind::kFlush;
  uint32_t handle = 0;
  std::shared_ptr<OpenRun> run;  // May be null for kClose.
  store::SideFilePiece piece;
};

// Consecutive frames of one client: events, and perhaps a command as the last.
struct Batch {
  std::vector<Write> writes;  // In the order of their handles.
  std::optional<Command> command;

  // In the client's stream: bytes and frames before the batch, and before its end.
  uint64_t begin = 0;
  uint64_t begin_sequence = 0;
  uint64_t end = 0;
  uint64_t end_sequence = 0;

  // How far an earlier daemon got with this same batch.
  std::optional<wire::Progress> inherited;

  store::QueueBudget::Ticket ticket;
  store::Clock::time_point submitted{};
};

}  // namespace tfeventd::server
