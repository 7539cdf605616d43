// Preloaded, this refuses UDP segment offload as Linux 6.1 does: always on a packet socket, and on
// a UDP socket as if its interface had checksum offload turned off.
#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <iostream>

namespace {

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

int refuse(int error_number) {
  std::cerr << "old kernel: refused\n";
  errno = error_number;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" int sendmmsg(int socket, mmsghdr* messages, unsigned count, int flags) {
  constexpr std::uint8_t udp_segmentation = 5;
  const auto* virtio_header = static_cast<const std::uint8_t*>(messages->msg_hdr.msg_iov->iov_base);
  if (count > 0 && virtio_header[1] == udp_segmentation) return refuse(EINVAL);
  return real<decltype(sendmmsg)>("sendmmsg")(socket, messages, 1, flags);
}

extern "C" ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  const cmsghdr* control = CMSG_FIRSTHDR(message);
  if (control != nullptr && control->cmsg_level == IPPROTO_UDP) return refuse(EIO);
  return real<decltype(sendmsg)>("sendmsg")(socket, message, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
