#include "launch/daemon_status.h"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "protocol/frame.h"
#include "protocol/socket.h"
#include "text/quote.h"

namespace tfeventd::launch {
namespace {

pb::Reply ask(const os::Fd& socket, const pb::Request& request, pb::Reply::KindCase answer) {
  protocol::send(socket, protocol::framed(request.SerializeAsString()));
  pb::Reply reply;
  while (reply.kind_case() != answer) {
    const std::optional<std::string> frame = protocol::receive_frame(socket);
    if (!frame) throw std::runtime_error("it hung up");
    if (!reply.ParseFromString(*frame)) throw std::runtime_error("its reply is not tfeventd's");
    if (reply.has_refusal()) throw std::runtime_error(reply.refusal().message());
  }
  return reply;
}

pb::Status without_this_client(pb::Status status) {
  auto& clients = *status.mutable_clients();
  const auto is_this = [](const pb::Status::Client& client) {
    return client.pid() == static_cast<uint32_t>(::getpid()) && !client.ring();
  };
  clients.erase(std::remove_if(clients.begin(), clients.end(), is_this), clients.end());
  return status;
}

}  // namespace

pb::Status status_of_daemon(const std::string& socket_path) {
  const os::Fd socket = protocol::make_socket();
  protocol::connect(socket, socket_path, std::chrono::seconds(10));
  try {
    pb::Request request;
    request.mutable_hello()->set_version(protocol::kProtocolVersion);
    ask(socket, request, pb::Reply::kWelcome);
    request.mutable_status();
    return without_this_client(ask(socket, request, pb::Reply::kStatus).status());
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error("no status from the daemon at " + text::quote(socket_path) + ": " +
                             failure.what());
  }
}

}  // namespace tfeventd::launch
