// Public header.
//
// All that a host's program needs. Its file includes this, defines an App, and ends with
//
//   TRIODE_APP("my-app", MyApp)
//
// The class's constructor takes (Host&, const Options&), (Host&), or nothing. A file may hold
// several apps, and a switch's program too. docs/reference/app-api.md is the manual.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "triode/emu_core/keyed_rng.hpp"
#include "triode/emu_core/measures.hpp"
#include "triode/emu_core/net/headers.hpp"
#include "triode/emu_core/options/options.hpp"
#include "triode/emu_core/pinned.hpp"
#include "triode/emu_core/stamp.hpp"

namespace triode {

using TimerId = Id<struct TimerKind>;

// A datagram's payload, and where it came from. Its bytes last until on_datagram() returns.
class ReceivedDatagram {
 public:
  // The payload is the pieces, one after another.
  ReceivedDatagram(UdpAddress from, Ecn ecn, const std::array<Bytes, 3>& pieces)
      : from_{from}, ecn_{ecn}, pieces_{pieces} {}

  [[nodiscard]] UdpAddress from() const { return from_; }
  [[nodiscard]] Ecn ecn() const { return ecn_; }
  [[nodiscard]] std::size_t size() const {
    return pieces_[0].size() + pieces_[1].size() + pieces_[2].size();
  }
  [[nodiscard]] Bytes bytes() const { return part(0, size()); }
  // It copies nothing if the part was sent as one header, body or trailer. Past the end, it throws.
  [[nodiscard]] Bytes part(std::size_t offset, std::size_t size) const {
    std::size_t within = offset;
    for (const Bytes piece : pieces_) {
      if (within <= piece.size() && size <= piece.size() - within)
        return piece.subspan(within, size);
      if (within < piece.size()) break;
      within -= piece.size();
    }
    return joined_part(offset, size);
  }

 private:
  [[nodiscard]] Bytes joined_part(std::size_t offset, std::size_t size) const;

  UdpAddress from_;
  Ecn ecn_;
  std::array<Bytes, 3> pieces_;
  mutable std::vector<std::uint8_t> joined_;
};

// A datagram to send. Its payload is a header, a body and a trailer, any of which may be empty.
struct OutgoingDatagram {
  UdpAddress to;
  Bytes header;
  std::size_t body_size = 0;
  Bytes trailer;
  // The body reads as zeros. In a simulation it takes no memory, and no time to copy.
  bool is_length_only = false;
  Ecn ecn = Ecn::not_capable;
  // In a simulation alone: a destination MAC address in place of the receiver's, for switches to
  // route by.
  std::optional<MacAddress> label;
};

struct HostInfo {
  std::string name;
  Ipv4Address address;
  std::vector<Ipv4Address> peers;  // every host that runs this app, this one too
  std::size_t index = 0;           // of this one, among those
  std::size_t mtu = 1500;          // a payload is at most 28 bytes less
};

// The host, as its app sees it. It is the app's only way to the network and to the time, so the
// same app runs in virtual time and on real sockets.
class Host : public Interface {
 public:
  [[nodiscard]] virtual const HostInfo& info() const = 0;
  // Of a node of the scenario, by its name. It also takes an address, such as "10.0.0.1".
  [[nodiscard]] virtual Ipv4Address address_of(std::string_view node) const = 0;

  // An app has one UDP port. Choose it before the first send, or it is any that is free.
  virtual void listen(std::uint16_t port) = 0;
  // How many bytes of datagrams can wait for the app before the host drops any. It opens the port.
  virtual ByteSize receive_buffer() = 0;
  // Returns the place for the body, to be filled before the next call. A body that is only a length
  // has none.
  virtual MutableBytes send(const OutgoingDatagram& datagram) = 0;
  void send(UdpAddress to, Bytes payload) { send({.to = to, .header = payload}); }

  // Only the differences between times mean anything.
  [[nodiscard]] virtual Time now() const = 0;
  // The timer goes off once. Setting it again replaces the earlier setting.
  virtual void set_timer(TimerId timer, Time due) = 0;
  void set_timer(TimerId timer, Duration delay) {
    // Far beyond what is allowed, and far from overflowing.
    constexpr Duration century = std::chrono::years{100};
    set_timer(timer, now() + std::clamp(delay, Duration{}, century));
  }
  virtual void cancel_timer(TimerId timer) = 0;

  // Its numbers follow from the run's seed, the app and the host.
  [[nodiscard]] virtual KeyedRng& random() = 0;
  [[nodiscard]] virtual Measures& measures() = 0;
  // Ends the app. What it has sent still leaves, and only on_stop() is called after this.
  virtual void finish() = 0;
};

// A host's side of a protocol. No two calls overlap, and none may wait. An exception fails the run.
class App : public Interface {
 public:
  // A run's apps are all made, and all ready, before any starts. So one that listens in its
  // constructor misses nothing, and one that must first join a group can say when it has.
  [[nodiscard]] virtual bool is_ready() const { return true; }

  virtual void on_start(Host& /*host*/) {}
  virtual void on_datagram(Host& /*host*/, const ReceivedDatagram& /*datagram*/) {}
  virtual void on_timer(Host& /*host*/, TimerId /*timer*/) {}
  // The run is over, whether or not the app had finished. It can still record measures.
  virtual void on_stop(Host& /*host*/) {}

  // From 0 to 1, for the progress bar.
  [[nodiscard]] virtual std::optional<double> progress() const { return std::nullopt; }
};

// The names below serve the macro and the loader, and are not for apps.
namespace entry {

// One of a library's apps. They form a list, as the library is loaded.
struct [[gnu::visibility("hidden")]] AppPoint : Pinned {
  using Make = std::unique_ptr<App> (*)(Host& host, const Options& options);
  static inline const AppPoint* last = nullptr;

  AppPoint(const char* its_stamp, const char* its_name, Make its_make) noexcept
      : stamp{its_stamp}, name{its_name}, make{its_make}, earlier{std::exchange(last, this)} {}

  const char* stamp;
  const char* name;
  Make make;
  const AppPoint* earlier;
};

template <std::derived_from<App> A>
std::unique_ptr<App> make_app([[maybe_unused]] Host& host,
                              [[maybe_unused]] const Options& options) {
  if constexpr (std::constructible_from<A, Host&, const Options&>) {
    return std::make_unique<A>(host, options);
  } else if constexpr (std::constructible_from<A, Host&>) {
    return std::make_unique<A>(host);
  } else {
    static_assert(std::default_initializable<A>,
                  "an app has a public constructor that takes (Host&, const Options&), (Host&), or "
                  "nothing");
    return std::make_unique<A>();
  }
}

}  // namespace entry
}  // namespace triode

extern "C" [[gnu::visibility("default"), gnu::used]] inline const void* triode_apps_v1() {
  return triode::entry::AppPoint::last;
}

#define TRIODE_JOIN(first, second) first##second
#define TRIODE_APP_POINT(line) TRIODE_JOIN(triode_app_at_line_, line)
#define TRIODE_APP(name, Class)                                      \
  static const ::triode::entry::AppPoint TRIODE_APP_POINT(__LINE__){ \
      TRIODE_STAMP_MARK TRIODE_BUILD, name, &::triode::entry::make_app<Class>};
