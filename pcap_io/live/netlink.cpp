#include "triode/pcap_io/live/netlink.hpp"

#include <fmt/format.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include <cerrno>
#include <cstdlib>
#include <new>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

// A message has room for a page, far more than any of ours.
void require_room(bool has_room) {
  if (!has_room) throw std::bad_alloc{};
}

}  // namespace

NetlinkRequest::NetlinkRequest(int type, int flags, void* fixed, std::size_t size)
    : message_{nlmsg_alloc_simple(type, flags), nlmsg_free} {
  require_room(message_ && nlmsg_append(message_.get(), fixed, size, NLMSG_ALIGNTO) == 0);
}

void NetlinkRequest::add_bytes(int attribute, const void* bytes, std::size_t size) {
  require_room(nla_put(message_.get(), attribute, static_cast<int>(size), bytes) == 0);
}

void NetlinkRequest::nest(int attribute, const std::function<void()>& fill) {
  nlattr* start = nla_nest_start(message_.get(), attribute);
  require_room(start != nullptr);
  fill();
  require_room(nla_nest_end(message_.get(), start) == 0);
}

// The kernel answers before a request's call returns, so no read has to wait.
NetlinkSocket::NetlinkSocket(std::optional<int> group)
    : socket_{nl_socket_alloc(), nl_socket_free} {
  require_room(socket_ != nullptr);
  int outcome = nl_connect(socket_.get(), NETLINK_ROUTE);
  if (outcome == 0) outcome = nl_socket_set_nonblocking(socket_.get());
  if (outcome == 0 && group) outcome = nl_socket_set_buffer_size(socket_.get(), 1 << 20, 0);
  if (outcome == 0 && group) outcome = nl_socket_add_membership(socket_.get(), *group);
  if (outcome != 0) {
    throw RunError{fmt::format("cannot open a netlink socket: {}", nl_geterror(outcome))};
  }
}

int NetlinkSocket::descriptor() const { return nl_socket_get_fd(socket_.get()); }

bool NetlinkSocket::ask(const NetlinkRequest& request, const Visit& visit) const {
  if (nl_send_auto(socket_.get(), request.message_.get()) < 0) return false;
  std::optional<int> verdict;  // an acknowledgement is an error of zero
  const auto take = [&](nlmsghdr& message) {
    if (message.nlmsg_type == NLMSG_ERROR) {
      verdict = -static_cast<const nlmsgerr*>(nlmsg_data(&message))->error;
    } else if (visit) {
      visit(message);
    }
  };
  while (!verdict) {
    if (read(take) <= 0) return false;
  }
  errno = *verdict;
  return verdict == 0;
}

bool NetlinkSocket::read_events(const Visit& visit) const {
  for (bool is_complete = true;;) {
    const int outcome = read(visit);
    if (outcome == -NLE_NOMEM) {
      is_complete = false;
    } else if (outcome <= 0) {
      return is_complete;
    }
  }
}

int NetlinkSocket::read(const Visit& visit) const {
  sockaddr_nl sender{};
  unsigned char* bytes = nullptr;
  const int size = nl_recv(socket_.get(), &sender, &bytes, nullptr);
  const std::unique_ptr<void, void (*)(void*)> owner{bytes, std::free};
  int left = size;
  for (auto* message = static_cast<nlmsghdr*>(owner.get());
       size > 0 && nlmsg_ok(message, left) != 0; message = nlmsg_next(message, &left)) {
    if (sender.nl_pid == 0) visit(*message);
  }
  return size;
}

}  // namespace triode
