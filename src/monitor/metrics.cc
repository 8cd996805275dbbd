#include "monitor/metrics.h"

#include <spdlog/fmt/fmt.h>

namespace tfeventd::monitor {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP tfeventd_{0} {2}\n# TYPE tfeventd_{0} {1}\n", name, type, help);
}

std::string sample(std::string_view name, auto value, std::string_view help) {
  return heading(name, name.ends_with("_total") ? "counter" : "gauge", help) +
         fmt::format("tfeventd_{} {}\n", name, value);
}

std::string histogram(std::string_view name, const store::Latencies& latencies,
                      std::string_view help) {
  const auto& uppers = store::Latencies::kUpperSeconds;
  std::string text = heading(name, "histogram", help);
  uint64_t count = 0;
  for (size_t i = 0; i < latencies.counts.size(); ++i) {
    count += latencies.counts[i];
    const std::string upper = i < uppers.size() ? fmt::format("{}", uppers[i]) : "+Inf";
    text += fmt::format("tfeventd_{}_bucket{{le=\"{}\"}} {}\n", name, upper, count);
  }
  const auto seconds = static_cast<double>(latencies.nanoseconds) / 1e9;
  return text + fmt::format("tfeventd_{0}_sum {1}\ntfeventd_{0}_count {2}\n", name, seconds, count);
}

}  // namespace

std::string format_metrics(const pb::Status& status, uint64_t held_up_clients,
                           std::span<const std::atomic<uint64_t>> refusals,
                           const store::MeteredDisk& disk) {
  constexpr std::array<std::string_view, pb::Refusal::Code_ARRAYSIZE> kReasons{"invalid", "limit",
                                                                               "denied", "busy"};
  std::string text = heading("refusals_total", "counter", "Requests that were refused.");
  for (size_t code = 0; code < kReasons.size(); ++code) {
    text += fmt::format("tfeventd_refusals_total{{reason=\"{}\"}} {}\n", kReasons[code],
                        refusals[code].load());
  }
  uint64_t ring_bytes = 0;
  uint64_t open_runs = 0;
  double lag_seconds = 0;
  for (const pb::Status::Client& client : status.clients()) {
    ring_bytes += client.ring_bytes();
    open_runs += client.open_runs();
    lag_seconds = std::max(lag_seconds, client.lag_seconds());
  }
  return text + sample("events_total", status.events(), "Events written to files.") +
         sample("written_bytes_total", status.bytes(), "Bytes of events written to files.") +
         sample("dropped_events_total", status.dropped(),
                "Events that jobs dropped from a full backlog.") +
         sample("queue_bytes", status.queue_bytes(),
                "Memory for events on their way to the disk.") +
         sample("queue_capacity_bytes", status.queue_capacity_bytes(), "The queue's limit.") +
         sample("ring_bytes", ring_bytes, "Memory that the clients' rings hold.") +
         sample("clients", status.clients_size(),
                "Processes that are connected or being drained.") +
         sample("held_up_clients", held_up_clients, "Those whose events wait for the disk.") +
         sample("open_runs", open_runs, "Runs that are open, once for each writer.") +
         sample("lag_seconds", lag_seconds, "The age of the oldest unwritten batch.") +
         histogram("write_duration_seconds", disk.writes, "How long a write took.") +
         histogram("sync_duration_seconds", disk.syncs, "How long the sync of a file took.");
}

}  // namespace tfeventd::monitor
