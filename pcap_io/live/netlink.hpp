// Requests to the kernel's routing netlink, and events from it, through libnl.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

struct nl_msg;
struct nl_sock;
struct nlmsghdr;  // NOLINT(readability-identifier-naming): the kernel's

namespace triode {

class NetlinkRequest {
 public:
  // `fixed` is the header that messages of this type have before their attributes.
  template <class Header>
  NetlinkRequest(int type, int flags, Header fixed)
      : NetlinkRequest{type, flags, &fixed, sizeof fixed} {}

  template <class Value>
  void add(int attribute, const Value& value) {
    add_bytes(attribute, &value, sizeof value);
  }
  void add_text(int attribute, const std::string& text) {
    add_bytes(attribute, text.c_str(), text.size() + 1);
  }
  // The attributes that `fill` adds are nested within this one.
  void nest(int attribute, const std::function<void()>& fill);

 private:
  friend class NetlinkSocket;

  NetlinkRequest(int type, int flags, void* fixed, std::size_t size);
  void add_bytes(int attribute, const void* bytes, std::size_t size);

  std::unique_ptr<nl_msg, void (*)(nl_msg*)> message_;
};

// It belongs to the network namespace in which it was made. Failure to open is a RunError.
class NetlinkSocket {
 public:
  using Visit = std::function<void(nlmsghdr& message)>;

  // Subscribes to the events of one of the RTNLGRP_ groups, if it is given one.
  explicit NetlinkSocket(std::optional<int> group = {});

  // Visits any answer. Returns false, and sets errno, if the kernel refuses.
  [[nodiscard]] bool ask(const NetlinkRequest& request, const Visit& visit = {}) const;

  [[nodiscard]] int descriptor() const;
  // Visits the pending events. Returns false if some were lost, because the socket's buffer was
  // full.
  [[nodiscard]] bool read_events(const Visit& visit) const;

 private:
  // Visits the messages of one datagram. Returns its size, or libnl's code of a failure.
  [[nodiscard]] int read(const Visit& visit) const;

  std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_;
};

}  // namespace triode
