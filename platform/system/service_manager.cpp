#include "triode/platform/system/service_manager.hpp"

#include <fmt/format.h>

// Asio 1.74 uses std::exchange without including this.
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/datagram_protocol.hpp>
#include <cstdlib>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

// libsystemd would bring five more libraries for this one datagram.
void notify_service_manager() {
  using Datagrams = boost::asio::local::datagram_protocol;
  const char* given = ::secure_getenv("NOTIFY_SOCKET");
  if (given == nullptr) return;
  std::string path = given;
  if (path.starts_with('@')) path.front() = '\0';  // an abstract socket
  try {
    boost::asio::io_context context;
    Datagrams::socket socket{context, Datagrams{}};
    socket.send_to(boost::asio::buffer(std::string_view{"READY=1"}), Datagrams::endpoint{path});
  } catch (const boost::system::system_error& error) {
    throw RunError{
        fmt::format("cannot tell the service manager at {}: {}", given, error.code().message())};
  }
}

}  // namespace triode
