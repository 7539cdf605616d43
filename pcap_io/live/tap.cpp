#include "triode/pcap_io/live/tap.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/pcap_io/live/ethtool.hpp"

namespace triode {
namespace {

bool is_a_tap(const std::string& name) { return driver_of(InterfaceProbe{}, name).bus == "tap"; }

// The user who ran the command, even under sudo. A tap needs an owner, or any user could open it.
uid_t invoking_user() {
  uid_t user = ::geteuid();
  if (const char* before_sudo = ::secure_getenv("SUDO_UID")) {
    const std::string_view digits{before_sudo};
    std::from_chars(digits.begin(), digits.end(), user);
  }
  return user;
}

}  // namespace

Descriptor open_tap(std::string& name, unsigned more_flags) {
  Descriptor device{::open("/dev/net/tun", O_RDWR | O_CLOEXEC)};
  ifreq request = ifreq_for(name);
  request.ifr_flags = static_cast<short>(IFF_TAP | IFF_NO_PI | more_flags);
  if (device.is_open() && ::ioctl(device.get(), TUNSETIFF, &request) < 0) {
    const int cause = errno;
    device = {};
    errno = cause;
  }
  name = std::data(request.ifr_name);
  return device;
}

Tap::Tap(std::string name) : name_{std::move(name)} {
  require_interface_name(name_);
  is_ours_ = !InterfaceProbe{}.state_of(name_);
  if (is_ours_) {
    make();
  } else if (is_a_tap(name_)) {
    InterfaceProbe{}.bring_up(name_);
  } else {
    throw RunError{
        fmt::format("interface '{}' is no tap; leave out `tap:`, or give another name", name_)};
  }
}

Tap::~Tap() {
  if (!is_ours_ || !is_a_tap(name_)) return;
  const Descriptor device = open_tap(name_);
  if (!device.is_open() || ::ioctl(device.get(), TUNSETPERSIST, 0) < 0) {
    log_note(
        fmt::format("tap '{0}' is in use, and stays; to remove it: ip link delete {0}", name_));
  }
}

// Until the last step makes it persistent, the tap is removed when the descriptor closes.
void Tap::make() {
  const Descriptor device = open_tap(name_);
  if (!device.is_open()) {
    const std::string cause = error_text(errno);
    throw RunError{fmt::format(
        "cannot make the tap '{}': {}; that takes CAP_NET_ADMIN and /dev/net/tun, so run as root",
        name_, cause)};
  }
  // In a user namespace, sudo's user may have no number.
  if (::ioctl(device.get(), TUNSETOWNER, invoking_user()) < 0) {
    checked(::ioctl(device.get(), TUNSETOWNER, ::geteuid()), "give a tap an owner");
  }
  // The tap only links a virtual machine to the switch, so this host should send nothing on it.
  silence_ipv6_on(name_);
  InterfaceProbe{}.bring_up(name_, IFF_NOARP);
  checked(::ioctl(device.get(), TUNSETPERSIST, 1), "keep a tap");
}

}  // namespace triode
