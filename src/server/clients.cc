#include "server/clients.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>

#include "server/process.h"
#include "text/quote.h"
#include "wire/frame.h"

namespace tfeventd::server {
namespace {

using namespace std::chrono_literals;

// A client takes two descriptors, and writer threads need some for a moment.
uint64_t most_connections(const Settings& settings) {
  const uint64_t limit = open_file_limit();
  return (limit - open_event_files(settings) - std::min<uint64_t>(64, limit / 2)) / 2;
}

}  // namespace

uint64_t open_event_files(const Settings& settings) {
  return std::min(settings.max_open_files, open_file_limit() / 4);
}

Clients::Clients(const Settings& settings, store::Store& store)
    : settings_(settings),
      store_(store),
      most_connections_(most_connections(settings)),
      context_{settings, store, store::QueueBudget(settings.queue_bytes),
               [this](const Peer& asking) { return status(asking); }} {}

Session* Clients::admit(Id id, int socket, std::function<void()> notify) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return nullptr;
  const Peer peer{credentials.uid, credentials.pid};
  Account& account = accounts_[peer.uid];

  std::optional<Refused> refused;
  if (account.connections >= settings_.max_connections_per_user) {
    refused =
        past_limit("you have too many connections",
                   std::to_string(settings_.max_connections_per_user), "max_connections_per_user");
  } else if (sessions_.size() >= most_connections_) {
    refused = Refused(fmt::format("the daemon may open only {} files, which is enough for {} "
                                  "connections: raise its limit (ulimit -n, LimitNOFILE=)",
                                  open_file_limit(), most_connections_),
                      pb::Refusal::LIMIT);
  }
  if (!refused) {
    auto& session = sessions_[id];
    session = std::make_unique<Session>(context_, socket, peer, account, std::move(notify));
    return session.get();
  }

  ++context_.refusals;
  const std::string frame = wire::framed(reply_to(1, 0, refused->as_fatal()).SerializeAsString());
  ::send(socket, frame.data(), frame.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (const auto now = store::Clock::now(); now - last_refusal_logged_ > 10s) {
    last_refusal_logged_ = now;
    spdlog::warn("refused process {} (user {}): {}", peer.pid, peer.uid, refused->what());
  }
  return nullptr;
}

void Clients::remove(Id id) {
  sessions_.erase(id);
}

std::vector<Clients::Id> Clients::tend() {
  const bool queue_is_wanted =
      std::any_of(sessions_.begin(), sessions_.end(),
                  [](const auto& entry) { return entry.second->waits_for_queue(); });
  std::vector<Id> changed;
  for (const auto& [id, session] : sessions_) {
    session->measure_ring();
    if (queue_is_wanted && session->drop_if_holding_up_the_queue()) changed.push_back(id);
  }
  return changed;
}

void Clients::drain() {
  for (const auto& [id, session] : sessions_) session->drain();
}

void Clients::abandon() {
  for (const auto& [id, session] : sessions_) session->abandon();
}

std::string Clients::describe_unwritten() {
  uint64_t events = 0;
  std::set<std::string> reasons;
  for (const auto& [id, session] : sessions_) {
    events += session->unwritten_events();
    const Lane::Report report = session->report();
    if (report.run.empty() || reasons.size() == 10) continue;
    reasons.insert("run " + text::quote(report.run) + ": " +
                   (report.held_up.empty() ? "the file system does not answer" : report.held_up));
  }
  std::string words = fmt::format("{} events are unwritten and {} runs are not synced", events,
                                  store_.unsynced_runs());
  for (const std::string& reason : reasons) words += "; " + reason;
  return words;
}

uint64_t Clients::queue_bytes() {
  return context_.budget.used() + store_.context().retention.used();
}

pb::Status Clients::status(const Peer& asking) {
  const auto visible = [&](uid_t owner) {
    return asking.uid == owner || asking.uid == 0 || asking.uid == ::geteuid();
  };
  pb::Status status;
  status.set_version(TFEVENTD_VERSION);
  status.set_pid(static_cast<uint32_t>(::getpid()));
  status.set_uptime_seconds(std::chrono::duration<double>(store::Clock::now() - started_).count());
  status.set_logdir(text::printable(settings_.logdir.native()));
  status.set_queue_bytes(context_.budget.used());
  status.set_queue_capacity_bytes(settings_.queue_bytes);
  status.set_events(store_.context().events.load(std::memory_order_relaxed));
  status.set_bytes(store_.context().bytes.load(std::memory_order_relaxed));
  status.set_refusals(context_.refusals);

  // A lane knows of a stall even if the run's folder could not be looked up yet.
  std::map<std::string, std::string> stalled;
  uint64_t dropped = context_.dropped_by_past_clients;
  for (const auto& [id, session] : sessions_) {
    pb::Status::Client client;
    session->describe(client);
    dropped += client.dropped();
    if (!visible(session->peer().uid)) continue;
    *status.add_clients() = std::move(client);
    Lane::Report report = session->report();
    if (!report.held_up.empty()) stalled[report.run] = std::move(report.held_up);
  }
  status.set_dropped(dropped);

  std::vector<store::RunStatus> runs = store_.status();
  std::erase_if(runs, [&](const store::RunStatus& run) { return !visible(run.owner); });
  for (store::RunStatus& run : runs) {
    auto stall = stalled.extract(run.name);
    if (!stall.empty()) run.held_up = std::move(stall.mapped());
  }
  for (const auto& [name, why] : stalled) runs.push_back({.name = name, .held_up = why});
  std::sort(runs.begin(), runs.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  for (const store::RunStatus& run : runs) {
    pb::Status::Run& out = *status.add_runs();
    out.set_name(run.name);
    out.set_directory(text::printable(run.directory));
    out.set_file(run.file);
    out.set_writers(run.writers);
    out.set_events(run.events);
    out.set_bytes(run.bytes);
    out.set_held_up(run.held_up);
  }
  return status;
}

}  // namespace tfeventd::server
