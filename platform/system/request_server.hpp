// A server that answers one request on each connection, and its client. Neither reaches beyond this
// machine.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "triode/platform/system/event_loop.hpp"

namespace triode {

// It answers from the event loop, so an answer sees a switch's tables between XTXNs. It never waits
// for a client: one that is slow, or sends too much, is disconnected.
class RequestServer : Pinned {
 public:
  static constexpr std::size_t max_request = 65'536;
  static constexpr std::size_t max_clients = 64;  // one more displaces the oldest
  static constexpr Duration patience = std::chrono::seconds{10};

  // Called with all that a client has sent so far. Returns nothing until that is a whole request,
  // and its answer is ready.
  using Answer = std::function<std::optional<std::string>(std::string_view received)>;

  // Listens on a Unix socket that only its owner can open, and removes it when destroyed. It
  // replaces a socket that a killed process left behind, but no other file. Throws an InputError.
  RequestServer(EventLoop& loop, const std::filesystem::path& path, Answer answer);
  // Listens for TCP on 127.0.0.1. Port 0 takes any that is free. Throws a RunError.
  RequestServer(EventLoop& loop, std::uint16_t port, Answer answer);
  ~RequestServer();

  // Tries again to answer the clients that are waiting.
  void retry();

  [[nodiscard]] std::uint16_t tcp_port() const { return tcp_port_; }

 private:
  struct State;

  std::shared_ptr<State> state_;
  std::filesystem::path path_;
  ino_t inode_ = 0;  // of the socket's file, which another server may have replaced
  std::uint16_t tcp_port_ = 0;
};

// Sends a request to a server's Unix socket, and returns the whole answer. Throws a RunError.
std::string send_request(const std::filesystem::path& path, std::string_view request);

}  // namespace triode
