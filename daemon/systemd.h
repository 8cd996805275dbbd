#pragma once

#include <functional>
#include <string_view>

#include "server/supervisor.h"

namespace tfeventd::daemon {

// Socket activation, notifications, the watchdog and the descriptor store. Outside systemd it only
// reloads. The protocol is a few variables and datagrams, and libsystemd would add its libraries to
// the memory of every private daemon.
class Systemd : public server::Supervisor {
 public:
  // Takes the passed descriptors, so it must be made before anything else opens one. Throws
  // std::runtime_error if they are not what the units pass. `reload` throws to refuse a config.
  explicit Systemd(std::function<Settings()> reload);

  void ready() { notify("READY=1"); }

  os::Fd take_listener() override { return std::move(listener_); }
  bool keeps_descriptors() const override { return activated_ && !notify_path_.empty(); }
  std::vector<KeptDescriptor> take_kept() override { return std::move(kept_); }
  void keep(const std::string& name, const os::Fd& descriptor) override;
  void forget(const std::string& name) override { notify("FDSTOREREMOVE=1\nFDNAME=" + name); }
  std::chrono::microseconds alive_interval() const override;
  void alive() override;
  std::optional<Settings> reload() override;
  void stopping() override { notify("STOPPING=1"); }

 private:
  void take_descriptors();
  void notify(std::string_view state, int descriptor = -1);

  const std::function<Settings()> reload_;
  std::string notify_path_;
  os::Fd notify_socket_;
  bool notify_failed_ = false;
  std::chrono::microseconds watchdog_{0};
  os::Fd listener_;
  bool activated_ = false;  // As by our units, which also set up the store.
  std::vector<KeptDescriptor> kept_;
};

}  // namespace tfeventd::daemon
