#pragma once

#include "os/fd.h"
#include "settings/settings.h"

namespace tfeventd::server {

// Whatever runs the server, such as systemd. This one does nothing. Called on the socket thread.
class Supervisor {
 public:
  struct KeptDescriptor {
    std::string name;
    os::Fd descriptor;
  };

  virtual ~Supervisor() = default;

  // A socket that listens already, and stays when the server ends. Asked for once.
  virtual os::Fd take_listener() { return {}; }

  // A store of descriptors that outlives the server. take_kept() is called once.
  virtual bool keeps_descriptors() const { return false; }
  virtual std::vector<KeptDescriptor> take_kept() { return {}; }
  virtual void keep(const std::string& /*name*/, const os::Fd& /*descriptor*/) {}
  virtual void forget(const std::string& /*name*/) {}

  // alive() is called at least this often for as long as clients are being served.
  virtual std::chrono::microseconds alive_interval() const { return std::chrono::seconds(1); }
  virtual void alive() {}

  // On SIGHUP. Nothing to keep the present settings.
  virtual std::optional<Settings> reload() { return std::nullopt; }

  virtual void stopping() {}
};

}  // namespace tfeventd::server
