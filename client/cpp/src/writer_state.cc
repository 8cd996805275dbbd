#include "writer_state.h"

#include "cause.h"
#include "fatal_signals.h"
#include "links.h"
#include "places.h"
#include "private_socket.h"
#include "protocol/socket.h"
#include "record/parent_path.h"
#include "text/quote.h"

namespace tfeventd {
namespace {

constexpr size_t kLongestNames = 4096;

client::Endpoint endpoint_for(const protocol::OpenRequest& open, const Options& options) {
  if (const auto chosen = protocol::chosen_socket(options.socket)) {
    // The job may change its directory before it has to reconnect.
    std::error_code failed;
    const std::string absolute = std::filesystem::absolute(*chosen, failed);
    return {failed || absolute.size() >= sizeof(sockaddr_un::sun_path) ? *chosen : absolute};
  }
  if (open.is_directory) return {client::private_socket(), true};
  return {std::string(protocol::kSystemSocket)};
}

void unbind(client::Link& link, client::Channel& channel) {
  link.close_without_waiting(channel);
  channel.mute();
  client::release_link(link);
}

}  // namespace

Writer::State::State(protocol::OpenRequest open, const Options& options)
    : open_(std::move(open)),
      label_((open_.is_directory ? "directory " : "run ") + text::quote(open_.target)),
      behaviour_(options) {
  if (!record::is_parent_path(open_.parent)) {
    throw Error(Error::Code::kInvalid,
                "parent " + text::quote(open_.parent) + " " + record::kNoParentPath);
  }
  // The daemon has the real limits. This one keeps the request within its place in the ring.
  if (open_.target.size() + open_.parent.size() > kLongestNames || open_.suffix.size() > 256) {
    throw Error(Error::Code::kInvalid,
                label_ +
                    " has too long a name or suffix: see max_run_name_bytes in the daemon's "
                    "config, and keep a suffix within 128 bytes");
  }
  const client::Endpoint endpoint = endpoint_for(open_, options);
  if (open_.is_directory) {
    const os::Place place = client::look_up(open_.target);
    mount_ = place.mount;
    // Another daemon may see other mounts and links than we do.
    if (endpoint.is_private) open_.mount = mount_;
    const std::string& resolved = place.path.native();
    const bool fits = open_.target.size() + open_.parent.size() + resolved.size() <= kLongestNames;
    if (endpoint.is_private && fits && resolved != open_.target) open_.resolved = resolved;
  }
  binding_.store(bind(endpoint, nullptr).release(), std::memory_order_release);
  // A child adds to the parent's file, and must not leave an empty one if the parent is done.
  open_.lazy = true;
  open_.new_file = false;
  open_.marks_death = open_.marks_end = false;  // A worker ends, and the job goes on.
}

Writer::State::~State() {
  try {
    close();
  } catch (const std::exception& error) {
    try {
      behaviour_.on_warning(error.what());
    } catch (const std::exception&) {
      client::print_warning(error.what());
    }
  } catch (...) {
    client::print_warning(label_ + ": closing was interrupted");
  }
  const std::unique_ptr<Binding> owned(binding_.load(std::memory_order_acquire));
}

std::unique_ptr<Writer::State::Binding> Writer::State::bind(const client::Endpoint& endpoint,
                                                            const protocol::Welcome* known) {
  auto fresh = std::make_unique<Binding>();
  fresh->channel = std::make_shared<client::Channel>(label_, behaviour_);
  fresh->link = client::acquire_link(endpoint, mount_, behaviour_.timeout, known);
  if (endpoint.socket != protocol::kSystemSocket) client::catch_fatal_signals();
  try {
    protocol::OpenRequest open = open_;
    open.opened_at =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
    const uint64_t request = fresh->link->open(fresh->channel, protocol::open_message(open));
    if (known == nullptr) fresh->link->await_open(*fresh->channel, request);
  } catch (...) {
    unbind(*fresh->link, *fresh->channel);
    throw;
  }
  return fresh;
}

Writer::State::Binding& Writer::State::rebind() {
  if (closed_.load()) throw client::closed_error(label_);
  Binding* current = binding_.load();
  if (!current->link->inherited()) return *current;

  // A child may have changed its user or its view of the file system since the fork.
  client::Endpoint endpoint = current->link->endpoint();
  if (endpoint.is_private) endpoint.socket = client::private_socket();
  std::unique_ptr<Binding> fresh = bind(endpoint, &current->link->welcome());
  if (!binding_.compare_exchange_strong(current, fresh.get())) {
    unbind(*fresh->link, *fresh->channel);
    return *current;  // Another thread's.
  }
  fresh->inherited.reset(current);
  Binding& binding = *fresh.release();
  // A close() that came meanwhile may have seen only the old binding.
  if (closed_.load()) {
    if (!binding.unbound.exchange(true)) unbind(*binding.link, *binding.channel);
    throw client::closed_error(label_);
  }
  return binding;
}

void Writer::State::end(Ending ending, std::string_view cause) {
  if (closed_.load()) throw client::closed_error(label_);
  if (const Binding* current = own_binding()) {
    current->link->end(current->channel.get(), ending, client::storable_cause(cause));
  }
}

void Writer::State::end_before_closing(const Binding& current) {
  if (!marks_end_ || current.inherited) return;
  client::Link& link = *current.link;
  if (const auto caught = std::current_exception(); caught && caught != caught_at_open_) {
    link.end(current.channel.get(), Ending::kFailed,
             client::storable_cause(client::current_exception_in_words()));
  } else if (std::uncaught_exceptions() > thrown_at_open_) {
    link.end(current.channel.get(), Ending::kFailed, "a C++ exception");
  }
  if (!client::is_exiting() || !link.may_yet_fail(*current.channel, is_lazy_)) return;
  // The exit status is known only after all static objects are gone.
  client::if_exit_fails([open = open_, endpoint = link.endpoint()](int status) mutable {
    std::error_code is_gone;
    if (open.is_directory && !std::filesystem::is_directory(open.target, is_gone)) return;
    open.lazy = false;
    open.marks_end = true;
    State(open, {.socket = endpoint.is_private ? "" : endpoint.socket})
        .end(Ending::kFailed, "exit status " + std::to_string(status));
  });
}

void Writer::State::close(bool even_if_lagging) {
  client::CallMark::refuse_reentry();
  if (closed_.exchange(true)) return;
  Binding& current = *binding_.load();
  if (current.link->inherited() || current.unbound.exchange(true)) return;
  try {
    end_before_closing(current);
    using enum client::Link::Wait;
    if (even_if_lagging || current.link->flush(*current.channel, kFlushUnlessLagging)) {
      current.link->flush(*current.channel, kClose);
    }
  } catch (...) {
    unbind(*current.link, *current.channel);
    throw;
  }
  unbind(*current.link, *current.channel);
}

uint64_t Writer::State::dropped() const {
  const Binding& current = *binding_.load();
  return current.link->inherited() ? 0 : current.channel->dropped.load();
}

}  // namespace tfeventd
