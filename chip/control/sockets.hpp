// The sockets by which a running switch is watched and changed. None reaches beyond this machine.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "triode/emu_core/files/descriptor.hpp"
#include "triode/emu_core/pinned.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

// A listening Unix socket that only its owner can open. It takes the place of one that a killed
// process left behind, and of no other file. Its own file goes with it.
class ControlSocket : Pinned {
 public:
  // Throws an InputError.
  explicit ControlSocket(std::filesystem::path path);
  ~ControlSocket();

  [[nodiscard]] const Descriptor& descriptor() const { return socket_; }

 private:
  std::filesystem::path path_;
  Descriptor socket_;
  ino_t inode_ = 0;
};

// Sends a request to such a socket, and returns the whole answer. Throws a RunError.
std::string ask(const std::filesystem::path& path, std::string_view request, Duration patience);

// A TCP socket that listens on 127.0.0.1. Port 0 takes any that is free. Throws a RunError.
Descriptor listen_on_loopback(std::uint16_t port);
std::uint16_t local_port_of(const Descriptor& socket);

}  // namespace triode
