#include "server/server.h"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <utility>
// Boost 1.74's Asio uses <utility> without including it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "monitor/metrics_endpoint.h"
#include "server/limits.h"
#include "server/listener.h"
#include "server/report.h"

namespace tfeventd::server {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::posix::stream_descriptor;
using boost::system::error_code;

// Waits for whatever each session's next step needs, and for the clock. Handlers find their
// connection by its id, so one that comes after the connection's end does nothing.
class Server::Loop {
 public:
  Loop(const Settings& settings, store::Disk& disk, Supervisor& supervisor)
      : supervisor_(supervisor),
        shared_(settings, disk, open_event_files(settings)),
        listener_(std::in_place, settings, supervisor.take_listener()) {
    if (settings.metrics_listen.empty()) return;
    monitor::serve_metrics(io_, settings.metrics_listen, [this] { return metrics_of(sessions_); });
  }

  ~Loop() {
    // A client must not see its connection end while its ring's events may still be written.
    for (const auto& [id, session] : sessions_.all) session->abandon();
    store_.threads().join();
    ::umask(settings_->umask);
  }

  bool run() {
    await_signal();
    spdlog::info("listening on {}; runs go to {}", text::quote(settings_->socket.native()),
                 text::quote(settings_->logdir.native()));
    accept();
    tick();
    io_.run();
    return drained_;
  }

  void stop() {
    asio::post(io_, [this] { begin_drain(); });
  }

 private:
  using Id = uint64_t;

  struct Connection {
    stream_descriptor socket;  // Not open for a ring that was left behind.
    std::unique_ptr<Session> session;
    asio::steady_timer alarm;
    // What has been asked of Asio and has not happened yet.
    bool awaits_turn = false;
    bool awaits_poll = false;
    bool awaits_readable = false;
    bool awaits_writable = false;
  };

  void await_signal() {
    signals_.async_wait([this](const error_code& error, int signal) {
      if (error) return;
      if (signal != SIGHUP) return begin_drain();
      if (listener_) reload();
      await_signal();
    });
  }

  void reload() {
    std::optional<Settings> fresh = supervisor_.reload();
    if (!fresh) return;
    for (const std::string_view key : fresh->keep_fixed_keys_of(*settings_.get())) {
      spdlog::warn("{} changes only when the daemon is restarted", key);
    }
    settings_.set(*fresh);
    next_sync_ = std::min(next_sync_, Clock::now() + fresh->sync_interval);
    spdlog::info("the config is reloaded");
  }

  // For any thread.
  void notify(Id id) {
    asio::post(io_, [this, id] { step(id); });
  }

  // Its first step comes after the caller has returned.
  Session& add(stream_descriptor socket, const Peer& peer) {
    const Id id = ++last_id_;
    auto session = std::make_unique<Session>(sessions_, socket.native_handle(), peer,
                                             [this, id] { notify(id); });
    notify(id);
    Connection connection{std::move(socket), std::move(session), asio::steady_timer(io_)};
    return *connections_.emplace(id, std::move(connection)).first->second.session;
  }

  void adopt_orphans() {
    for (KeptRings::Orphan& orphan : sessions_.kept_rings.take_orphans(sessions_.rings)) {
      add(stream_descriptor(io_), orphan.peer).adopt(std::move(orphan));
    }
  }

  // False if there is no one left to accept, or no descriptor to do it with.
  bool accept_one() {
    const int number = ::accept4(accepting_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC);
    if (number < 0) return errno == EINTR || errno == ECONNABORTED;
    stream_descriptor socket(io_, number);
    adopt_orphans();  // This client may be about to resume one's run.
    if (const std::optional<Peer> peer = admit(sessions_, number)) add(std::move(socket), *peer);
    return true;
  }

  void accept() {
    accepting_.async_wait(stream_descriptor::wait_read, [this](const error_code& error) {
      if (error || !listener_) return;
      if (accept_one() || errno == EAGAIN) return accept();
      spdlog::warn("cannot accept a client: {}", std::generic_category().message(errno));
      accept_paused_ = true;
    });
  }

  void step(Id id, bool Connection::* awaited = nullptr) {
    const auto found = connections_.find(id);
    if (found == connections_.end()) return;
    Connection& connection = found->second;
    if (awaited != nullptr) connection.*awaited = false;

    const Session::NextStep next =
        connection.session->step(awaited == &Connection::awaits_readable);
    bytes_since_poll_ += next.new_ring_bytes;
    if (next.finished) {
      if (!connection.session->is_adopted()) last_client_left_ = Clock::now();
      connections_.erase(found);
      return;
    }

    const auto ask = [&](bool wanted, bool Connection::* flag) {
      return wanted && !std::exchange(connection.*flag, true);
    };
    if (ask(next.turn, &Connection::awaits_turn)) {
      asio::post(io_, [this, id] { step(id, &Connection::awaits_turn); });
    }
    for (const bool reading : {true, false}) {
      const auto flag = reading ? &Connection::awaits_readable : &Connection::awaits_writable;
      if (!ask(reading ? next.readable : next.writable, flag)) continue;
      connection.socket.async_wait(
          reading ? stream_descriptor::wait_read : stream_descriptor::wait_write,
          [this, id, flag](const error_code&) { step(id, flag); });
    }
    if (next.at && *next.at != connection.alarm.expiry()) {
      connection.alarm.expires_at(*next.at);
      connection.alarm.async_wait([this, id](const error_code& error) {
        if (!error) step(id);
      });
    }
    if (ask(next.poll, &Connection::awaits_poll)) polled_.push_back(id);
    if (!polled_.empty()) schedule_poll();
  }

  // One timer serves all rings. It is quick during a flood, to keep the rings small and in the
  // cache.
  void schedule_poll() {
    const auto now = Clock::now();
    const auto delay = bytes_since_poll_ >= (64 << 10) ? 1ms : 4ms;
    if (poll_is_set_ && poll_timer_.expiry() <= now + delay) return;
    poll_is_set_ = true;
    poll_timer_.expires_at(now + delay);
    poll_timer_.async_wait([this](const error_code& error) {
      if (error) return;
      bytes_since_poll_ = 0;
      for (const Id id : std::exchange(polled_, {})) step(id, &Connection::awaits_poll);
      poll_is_set_ = false;
      if (!polled_.empty()) schedule_poll();
    });
  }

  void tick() {
    const auto now = Clock::now();
    if (now >= next_sync_ || (!listener_ && connections_.empty())) {
      store_.start_syncs();
      next_sync_ = now + settings_->sync_interval;
    }
    if (now >= next_second_) {
      next_second_ = now + supervisor_.alive_interval();
      once_a_second();
    }
    if (listener_ && settings_->idle_exit > 0ms && connections_.empty() &&
        now - last_client_left_ >= settings_->idle_exit) {
      return begin_drain();
    }
    if (!listener_ && drain_is_over(now)) return io_.stop();

    tick_timer_.expires_at(listener_ ? std::min(next_sync_, next_second_) : now + 5ms);
    tick_timer_.async_wait([this](const error_code& error) {
      if (!error) tick();
    });
  }

  void once_a_second() {
    store_.add_threads_if_stuck();
    const bool someone_waits = shared_.budget.someone_waits();
    for (const auto& [id, connection] : connections_) {
      if (connection.session->once_a_second(someone_waits)) notify(id);
    }
    if (listener_) adopt_orphans();
    // Said from this thread, after it has taken the store's lock: a hang or a deadlock here ends
    // the service, and a stalled disk does not.
    supervisor_.alive();
    if (listener_ && std::exchange(accept_paused_, false)) accept();

    // Once after each burst of work: its batches are gone when they have been synced.
    const uint64_t progress = store_.progress() + last_id_ + connections_.size();
    if (std::exchange(progress_a_second_ago_, progress) == progress &&
        std::exchange(progress_when_trimmed_, progress) != progress) {
      ::malloc_trim(0);
    }
  }

  void begin_drain() {
    if (!listener_) return;
    spdlog::info("stopping: writing what has been accepted");
    supervisor_.stopping();
    adopt_orphans();
    for (bool more = listener_->withdraw(); more;) more = accept_one();
    accepting_.close();
    listener_.reset();
    for (const auto& [id, connection] : connections_) {
      connection.session->drain();
      notify(id);
    }
    store_.start_syncs();
    last_drain_progress_ = Clock::now();
    tick();
  }

  bool drain_is_over(Clock::time_point now) {
    drained_ = connections_.empty() && store_.unsynced_runs() == 0;
    if (drained_) return true;
    const uint64_t progress = store_.progress() - connections_.size();
    if (std::exchange(drain_progress_, progress) != progress) last_drain_progress_ = now;
    // The next daemon takes those rings over. Until it starts, a service serves no other user; and
    // a job that has adopted another's backlog is not to wait for that one's disk.
    const auto can_leave = [this](const auto& entry) {
      Session& session = *entry.second;
      return session.is_kept() && (supervisor_.keeps_descriptors() || session.is_adopted()) &&
             !session.report().held_up.empty();
    };
    const bool can_hand_over =
        store_.unsynced_runs() == 0 && std::ranges::all_of(sessions_.all, can_leave);
    const auto patience =
        std::min(settings_->drain_timeout, can_hand_over ? 1000ms : settings_->drain_timeout);
    if (now - last_drain_progress_ < patience) return false;
    spdlog::error("giving up after {:g} s without progress: {}",
                  std::chrono::duration<double>(patience).count(), describe_unwritten(sessions_));
    log_fate_of_unwritten(sessions_);
    return true;
  }

  Supervisor& supervisor_;
  writer::Shared shared_;
  CurrentSettings& settings_ = shared_.settings;
  store::Store& store_ = shared_.store;
  Sessions sessions_{shared_, KeptRings(supervisor_, settings_->ring_folder)};
  asio::io_context io_{1};
  std::map<Id, Connection> connections_;
  // Before the socket tells anyone that we are up.
  asio::signal_set signals_{io_, SIGTERM, SIGINT, SIGHUP};
  std::optional<Listener> listener_;  // Gone once the drain has begun.
  stream_descriptor accepting_{io_, ::fcntl(listener_->socket().get(), F_DUPFD_CLOEXEC, 0)};
  bool accept_paused_ = false;
  Id last_id_ = 0;

  asio::steady_timer poll_timer_{io_};
  std::vector<Id> polled_;
  bool poll_is_set_ = false;
  uint64_t bytes_since_poll_ = 0;

  asio::steady_timer tick_timer_{io_};
  Clock::time_point next_second_ = Clock::now();
  Clock::time_point next_sync_ = next_second_;
  Clock::time_point last_client_left_ = next_second_;
  uint64_t progress_a_second_ago_ = 0;
  uint64_t progress_when_trimmed_ = 0;

  uint64_t drain_progress_ = 0;
  Clock::time_point last_drain_progress_;
  bool drained_ = false;
};

Server::Server(Settings settings, store::Disk& disk, Supervisor& supervisor) {
  settings.umask = ::umask(0);
  loop_ = std::make_unique<Loop>(settings, disk, supervisor);
}

Server::~Server() = default;

bool Server::run() {
  return loop_->run();
}

void Server::stop() {
  loop_->stop();
}

}  // namespace tfeventd::server
