#include "monitor/metrics_endpoint.h"

#include <spdlog/spdlog.h>

#include <charconv>
#include <list>
#include <utility>
// Boost 1.74's Asio uses <utility> without including it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include "text/quote.h"

namespace tfeventd::monitor {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr size_t kMostConnections = 16;
constexpr size_t kLongestRequest = 8 << 10;

tcp::endpoint parse_address(const std::string& address) {
  const size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  error_code bad_host;
  const auto ip = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, bad_host);
  uint16_t port = 0;
  const char* const end = address.data() + address.size();
  const auto parsed = std::from_chars(address.data() + (colon + 1), end, port);
  if (bad_host || colon == std::string::npos || parsed.ec != std::errc() || parsed.ptr != end) {
    throw std::invalid_argument("expected an address and a port, such as \"127.0.0.1:9464\", not " +
                                text::quote(address));
  }
  return {ip, port};
}

std::string response(std::string_view status, const std::string& body) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, body.size(), body);
}

struct Exchange {
  tcp::socket socket;
  std::string text;
};

// Lives in the handlers that wait for it.
struct Endpoint {
  tcp::acceptor acceptor;
  asio::steady_timer pause;
  std::function<std::string()> metrics;
  std::list<std::weak_ptr<Exchange>> open;
};

// The oldest connection makes room for a new one, so idle ones cannot keep a scraper out.
void answer(Endpoint& endpoint, tcp::socket socket) {
  endpoint.open.remove_if([](const auto& exchange) { return exchange.expired(); });
  if (endpoint.open.size() == kMostConnections) {
    error_code ignored;
    endpoint.open.front().lock()->socket.close(ignored);  // NOLINT(bugprone-unused-return-value)
    endpoint.open.pop_front();
  }
  const auto exchange = std::make_shared<Exchange>(Exchange{std::move(socket)});
  endpoint.open.push_back(exchange);
  asio::async_read_until(
      exchange->socket, asio::dynamic_buffer(exchange->text, kLongestRequest), "\r\n\r\n",
      [metrics = endpoint.metrics, exchange](const error_code& error, size_t) {
        if (error) return;
        std::string& text = exchange->text;
        const bool only_head = text.starts_with("HEAD ");
        if (only_head) text.replace(0, 4, "GET");
        text = text.starts_with("GET /metrics ") || text.starts_with("GET /metrics?")
                   ? response("200 OK", metrics())
                   : response("404 Not Found", "Only GET /metrics is served here.\n");
        if (only_head) text.resize(text.find("\r\n\r\n") + 4);
        asio::async_write(exchange->socket, asio::buffer(text),
                          [exchange](const error_code&, size_t) {});
      });
}

void accept(const std::shared_ptr<Endpoint>& endpoint) {
  endpoint->acceptor.async_accept([endpoint](const error_code& error, tcp::socket socket) {
    if (!error) answer(*endpoint, std::move(socket));
    endpoint->pause.expires_after(std::chrono::seconds(error ? 1 : 0));
    endpoint->pause.async_wait([endpoint](const error_code&) { accept(endpoint); });
  });
}

}  // namespace

void serve_metrics(asio::io_context& io, const std::string& address,
                   std::function<std::string()> metrics) {
  try {
    tcp::acceptor acceptor(io, parse_address(address));
    const tcp::endpoint at = acceptor.local_endpoint();
    spdlog::info("metrics are at {} port {}", at.address().to_string(), at.port());
    accept(std::make_shared<Endpoint>(
        Endpoint{std::move(acceptor), asio::steady_timer(io), std::move(metrics)}));
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error("cannot serve metrics on " + text::quote(address) + ": " +
                             error.code().message() + "; change metrics_listen");
  }
}

void check_address(const std::string& address) {
  parse_address(address);
}

}  // namespace tfeventd::monitor
