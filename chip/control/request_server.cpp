#include "triode/chip/control/request_server.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace triode {

RequestServer::Client::Client(RequestServer& server, Descriptor accepted)
    : socket{std::move(accepted)}, deadline{server.loop_, [&] { server.dismiss(*this); }} {
  deadline.set_after(patience);
  watch.emplace(server.loop_, socket.get(), [&] { server.receive(*this); });
}

RequestServer::RequestServer(EventLoop& loop, const Descriptor& listener, Answer answer)
    : loop_{loop}, listener_{listener}, answer_{std::move(answer)} {
  watch_listener();
}

void RequestServer::watch_listener() {
  watch_.emplace(loop_, listener_.get(), [this] { accept(); });
}

void RequestServer::accept() {
  Descriptor socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (socket.is_open()) {
    if (clients_.size() == most_clients) clients_.pop_front();
    clients_.emplace_back(*this, std::move(socket));
  } else if (errno != EAGAIN) {
    // With no descriptor to spare the client stays queued, and would keep the loop spinning.
    watch_.reset();
    retry_.set_after(std::chrono::milliseconds{100});
  }
}

void RequestServer::receive(Client& client) {
  std::array<char, 4096> piece{};
  const ssize_t size = ::recv(client.socket.get(), piece.data(), piece.size(), 0);
  if (size < 0 && errno == EAGAIN) return;
  if (size > 0) client.text.append(piece.data(), static_cast<std::size_t>(size));
  if (size <= 0 || client.text.size() > longest_request) {
    dismiss(client);
  } else if (auto answer = answer_(client.text)) {
    client.text = std::move(*answer);
    client.watch.emplace(
        loop_, client.socket.get(), [this, &client] { send(client); }, Watch::Until::writable);
  }
}

void RequestServer::send(Client& client) {
  const std::string_view rest = std::string_view{client.text}.substr(client.sent);
  const ssize_t size = ::send(client.socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
  if (size < 0 && errno == EAGAIN) return;
  if (size > 0) client.sent += static_cast<std::size_t>(size);
  if (size < 0 || client.sent == client.text.size()) dismiss(client);
}

void RequestServer::dismiss(const Client& client) {
  clients_.remove_if([&](const Client& other) { return &other == &client; });
}

}  // namespace triode
