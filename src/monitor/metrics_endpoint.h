#pragma once

#include <functional>
#include <string>

namespace boost::asio {
class io_context;
}

namespace tfeventd::monitor {

// Answers GET /metrics over HTTP, one request a connection, for as long as `io` lasts. `address` is
// such as "127.0.0.1:9464" or "[::1]:9464". Throws std::runtime_error.
void serve_metrics(boost::asio::io_context& io, const std::string& address,
                   std::function<std::string()> metrics);

// Throws std::invalid_argument unless serve_metrics() would understand `address`.
void check_address(const std::string& address);

}  // namespace tfeventd::monitor
