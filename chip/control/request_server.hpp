#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "triode/emu_core/files/descriptor.hpp"
#include "triode/emu_core/time/event_loop.hpp"

namespace triode {

// Answers one request on each connection, from the switch's own loop, so that an answer sees the
// tables between XTXNs. It never waits for a client: one that is slow, or says too much, is cut
// off.
class RequestServer : Pinned {
 public:
  static constexpr std::size_t longest_request = 65'536;
  static constexpr std::size_t most_clients = 64;  // one more displaces the oldest
  static constexpr Duration patience = std::chrono::seconds{10};

  // Given all that a client has sent so far. Returns nothing until that is a whole request.
  using Answer = std::function<std::optional<std::string>(std::string_view received)>;

  // The listener must not block, and must outlive this.
  RequestServer(EventLoop& loop, const Descriptor& listener, Answer answer);

 private:
  struct Client {
    Client(RequestServer& server, Descriptor accepted);

    Descriptor socket;
    std::string text;  // the request, and then the answer
    std::size_t sent = 0;
    Alarm deadline;
    std::optional<Watch> watch;
  };

  void watch_listener();
  void accept();
  void receive(Client& client);
  void send(Client& client);
  void dismiss(const Client& client);

  EventLoop& loop_;
  const Descriptor& listener_;
  Answer answer_;
  std::list<Client> clients_;
  std::optional<Watch> watch_;
  Alarm retry_{loop_, [this] { watch_listener(); }};
};

}  // namespace triode
