#include "triode/platform/system/request_server.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

// Asio 1.74 uses std::exchange without including this.
#include <utility>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <list>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

namespace asio = boost::asio;
using boost::system::error_code;

namespace {

using Stream = asio::generic::stream_protocol;

Stream::endpoint endpoint_at(const std::filesystem::path& path) {
  constexpr std::size_t max_size = sizeof(sockaddr_un::sun_path) - 1;
  if (path.empty() || path.native().size() > max_size) {
    throw InputError{fmt::format("'{}': a socket's path is 1 to {} bytes long; give another",
                                 path.string(), max_size)};
  }
  return asio::local::stream_protocol::endpoint{path.native()};
}

void remove_if_stale(const std::filesystem::path& path, Stream::socket probe) {
  std::error_code absent;
  const auto status = std::filesystem::symlink_status(path, absent);
  if (!std::filesystem::exists(status)) return;
  if (!std::filesystem::is_socket(status)) {
    throw InputError{
        fmt::format("{} exists, and is no socket; give the socket another path", path.string())};
  }
  // The probe must not block, as it would once a frozen switch's listen backlog is full.
  const Stream::endpoint endpoint = endpoint_at(path);
  probe.open(endpoint.protocol());
  probe.non_blocking(true);
  if (error_code error; probe.connect(endpoint, error) != asio::error::connection_refused) {
    throw InputError{fmt::format("{} is in use; give each switch its own socket", path.string())};
  }
  ::unlink(path.c_str());
}

ino_t inode_at(const std::filesystem::path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

// Handlers share this, as they may be called after the server has gone.
struct RequestServer::State : std::enable_shared_from_this<State> {
  struct Client {
    Stream::socket socket;
    asio::steady_timer deadline{socket.get_executor(), patience};
    std::string text;  // the request, and then the answer
    bool is_answered = false;
    std::array<char, 16'384> chunk{};
  };

  State(EventLoop& its_loop, Answer its_answer) : loop{its_loop}, answer{std::move(its_answer)} {}

  void accept() {
    acceptor.async_accept([self = shared_from_this()](error_code error, Stream::socket socket) {
      if (!self->acceptor.is_open()) return;
      if (!error) self->serve(std::make_shared<Client>(Client{std::move(socket)}));
      // Pause after an error: with no descriptor to spare the client stays queued, and the loop
      // would spin.
      self->pause.expires_after(std::chrono::milliseconds{error ? 100 : 0});
      self->pause.async_wait([self](error_code /*error*/) { self->accept(); });
    });
  }

  void serve(const std::shared_ptr<Client>& client) {
    if (clients.size() == max_clients) disconnect(clients.front());
    clients.push_back(client);
    client->deadline.async_wait(
        [self = shared_from_this(), client](error_code /*error*/) { self->disconnect(client); });
    receive(client);
  }

  void receive(const std::shared_ptr<Client>& client) {
    const auto on_received = [self = shared_from_this(), client](error_code error,
                                                                 std::size_t size) {
      if (client->is_answered) return;
      client->text.append(client->chunk.data(), size);
      if (error || !client->socket.is_open() || client->text.size() > max_request) {
        self->disconnect(client);
        return;
      }
      self->loop.begin_io_event();
      if (!self->respond(client)) self->receive(client);
    };
    client->socket.async_read_some(asio::buffer(client->chunk), on_received);
  }

  // Returns whether there was an answer.
  bool respond(const std::shared_ptr<Client>& client) {
    auto whole = answer(client->text);
    if (!whole) return false;
    client->text = std::move(*whole);
    client->is_answered = true;
    asio::async_write(client->socket, asio::buffer(client->text),
                      [self = shared_from_this(), client](auto&&...) { self->disconnect(client); });
    return true;
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): it may be the list's own
  void disconnect(std::shared_ptr<Client> client) {
    client->socket.close();
    client->deadline.cancel();
    clients.remove(client);
  }

  EventLoop& loop;
  Answer answer;
  asio::basic_socket_acceptor<Stream> acceptor{loop.context()};
  asio::steady_timer pause{loop.context()};
  std::list<std::shared_ptr<Client>> clients;
};

RequestServer::RequestServer(EventLoop& loop, const std::filesystem::path& path, Answer answer)
    : state_{std::make_shared<State>(loop, std::move(answer))}, path_{path} {
  const Stream::endpoint endpoint = endpoint_at(path);
  remove_if_stale(path, Stream::socket{loop.context()});
  state_->acceptor.open(endpoint.protocol());
  // Linux makes the file with the socket's mode, so it is never open to others for an instant.
  checked(::fchmod(state_->acceptor.native_handle(), S_IRUSR | S_IWUSR), "make a socket private");
  if (error_code error; state_->acceptor.bind(endpoint, error)) {
    throw InputError{fmt::format("cannot make the socket {}: {}", path.string(), error.message())};
  }
  inode_ = inode_at(path);
  state_->acceptor.listen();
  state_->accept();
}

RequestServer::RequestServer(EventLoop& loop, std::uint16_t port, Answer answer)
    : state_{std::make_shared<State>(loop, std::move(answer))} {
  try {
    asio::ip::tcp::acceptor listening{loop.context(), {asio::ip::address_v4::loopback(), port}};
    tcp_port_ = listening.local_endpoint().port();
    state_->acceptor = std::move(listening);
  } catch (const boost::system::system_error& error) {
    throw RunError{
        fmt::format("cannot listen on 127.0.0.1:{}: {}; {}", port, error.code().message(),
                    error.code().value() == EADDRNOTAVAIL ? "run `ip link set lo up` first"
                                                          : "give another port, or 0 for any")};
  }
  state_->accept();
}

RequestServer::~RequestServer() {
  if (inode_ != 0 && inode_at(path_) == inode_) ::unlink(path_.c_str());
  state_->acceptor.close();
  while (!state_->clients.empty()) state_->disconnect(state_->clients.front());
}

void RequestServer::retry() {
  for (const auto& client : state_->clients) {
    if (!client->is_answered) state_->respond(client);
  }
}

std::string send_request(const std::filesystem::path& path, std::string_view request) {
  asio::io_context context;
  Stream::socket socket{context};
  std::string answer;
  std::optional<error_code> outcome;
  socket.async_connect(endpoint_at(path), [&](error_code error) {
    if (error) {
      outcome = error;
      return;
    }
    asio::async_write(socket, asio::buffer(request),
                      [](auto&&...) {});  // the read tells of failure
    asio::async_read(socket, asio::dynamic_buffer(answer),
                     [&](error_code end, std::size_t /*size*/) { outcome = end; });
  });
  context.run_for(RequestServer::patience);
  if (!outcome) {
    throw RunError{fmt::format("the switch at {} has not answered for {}", path.string(),
                               to_string(RequestServer::patience))};
  }
  if (*outcome == asio::error::eof) return answer;
  throw RunError{fmt::format("cannot reach a switch at {}: {}; {}", path.string(),
                             outcome->message(),
                             *outcome == asio::error::access_denied
                                 ? "only the user who started it can"
                                 : "start one with `triode run --control` and that path")};
}

}  // namespace triode
